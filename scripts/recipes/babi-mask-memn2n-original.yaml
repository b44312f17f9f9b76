# Mask-memN2N on the network of babi-memn2n-original.
family: memn2n
dataset: permuted_babi
config: task5
eval_splits: [test, test_oov]
hidden_size: 20
tied_candidates: false
match_names: false
time_features: position
mask: true
informed_share: 0.5
reinforced_share: 0.15
passes: 30
per_device_train_batch_size: 8
learning_rate: 0.01
weight_decay: 0.0
warmup_steps: 0.02
optim: adamw_torch_fused
