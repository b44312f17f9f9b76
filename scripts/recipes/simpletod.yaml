# SimpleTOD end to end, as a small language model trained from scratch on a CPU.
family: simpletod
config: "2.1"
eval_splits: [validation, test]
value_swaps: 0.6
response_share: 0.5
grounded: true
muon: true
adamw_factor: 3
learning_rate: 0.003
weight_decay: 0.1
warmup_steps: 0.01
per_device_train_batch_size: 2
gradient_accumulation_steps: 4
save_steps: 0.05
save_half: true
bf16: auto
