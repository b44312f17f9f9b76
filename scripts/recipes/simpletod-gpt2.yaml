# SimpleTOD on the whole of GPT-2, for a GPU. `lora_rank=16 learning_rate=0.0005` trains an adapter instead.
family: simpletod
config: "2.1"
eval_splits: [validation, test]
backbone: openai-community/gpt2
passes: 12
learning_rate: 0.00015
weight_decay: 0.01
warmup_steps: 0.03
per_device_train_batch_size: 4
save_steps: 0.05
bf16: auto
