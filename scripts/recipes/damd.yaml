# DAMD end to end. `other_actions=1` adds multi-action augmentation.
family: damd
config: "2.1"
eval_splits: [validation, test]
value_swaps: 0.2
grounded: true
muon: true
adamw_factor: 3
learning_rate: 0.004
weight_decay: 0.1
warmup_steps: 0.01
per_device_train_batch_size: 6
save_steps: 0.1
save_half: true
