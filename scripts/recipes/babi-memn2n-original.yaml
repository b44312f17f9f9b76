# The memory network without our improvements: narrow, with a second table for candidates and no weight decay.
family: memn2n
dataset: permuted_babi
config: task5
eval_splits: [test, test_oov]
hidden_size: 20
tied_candidates: false
match_names: false
time_features: position
passes: 30
per_device_train_batch_size: 8
learning_rate: 0.01
weight_decay: 0.0
warmup_steps: 0.02
optim: adamw_torch_fused
