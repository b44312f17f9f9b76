# SimpleTOD end to end from scratch, at twice the size of `simpletod` and for longer: minutes on a GPU.
family: simpletod
config: "2.1"
eval_splits: [validation, test]
layers: 5
hidden_size: 320
attention_dropout: 0.1
passes: 12
value_swaps: 0.6
response_share: 0.5
grounded: true
muon: true
adamw_factor: 3
learning_rate: 0.004
weight_decay: 0.1
warmup_steps: 0.02
per_device_train_batch_size: 32
dataloader_num_workers: 4
dataloader_prefetch_factor: 4
save_strategy: "no"
save_half: true
bf16: auto
