# The tracker for any schema, from Schema-Guided Dialogue and MultiWOZ.
family: tracker
dataset: sgd
mix_with: {multiwoz: 0.5}
eval_splits: [validation, test]
passes: 1.1
muon: true
learning_rate: 0.001
weight_decay: 0.05
warmup_steps: 0.02
per_device_train_batch_size: 8
save_steps: 0.1
bf16: auto
