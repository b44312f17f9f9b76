# The memory network. Variants: match_types=false, all_answers=true, and dataset=dialog_babi with config=task1 to task5.
family: memn2n
dataset: permuted_babi
config: task5
eval_splits: [test, test_oov]
passes: 15
per_device_train_batch_size: 8
learning_rate: 0.01
weight_decay: 0.1
warmup_steps: 0.02
optim: adamw_torch_fused
