# SimpleTOD end to end, as a small language model trained from scratch on a CPU.
family: simpletod
config: "2.1"
eval_splits: [validation, test]
muon: true
learning_rate: 0.003
weight_decay: 0.1
warmup_steps: 0.01
per_device_train_batch_size: 1
gradient_accumulation_steps: 6
save_steps: 0.05
bf16: auto
