# DAMD end to end, at twice the size of `damd` and for longer: minutes on a GPU. `other_actions=1` adds augmentation.
family: damd
config: "2.1"
eval_splits: [validation, test]
embedding_size: 96
hidden_size: 176
dropout: 0.1
passes: 10
value_swaps: 0.3
grounded: true
muon: true
adamw_factor: 3
learning_rate: 0.004
weight_decay: 0.1
warmup_steps: 0.02
per_device_train_batch_size: 24
dataloader_num_workers: 4
dataloader_prefetch_factor: 4
save_strategy: "no"
save_half: true
