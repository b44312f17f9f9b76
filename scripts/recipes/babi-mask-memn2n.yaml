# Mask-memN2N: a supervised phase, then reinforcement for the last `reinforced_share` of the passes.
family: memn2n
dataset: permuted_babi
config: task5
eval_splits: [test, test_oov]
mask: true
reinforced_share: 0.15
passes: 15
per_device_train_batch_size: 8
learning_rate: 0.01
weight_decay: 0.1
warmup_steps: 0.02
optim: adamw_torch_fused
