# DAMD end to end. `other_actions=1` adds multi-action augmentation.
family: damd
config: "2.1"
eval_splits: [validation, test]
value_swaps: 0.2
muon: true
learning_rate: 0.007
weight_decay: 0.02
warmup_steps: 0.01
per_device_train_batch_size: 6
save_steps: 0.1
