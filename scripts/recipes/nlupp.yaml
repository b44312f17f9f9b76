# The one-pass NLU model on NLU++: domain=, regime= and fold=, which may be a list or `all`.
family: nlu
dataset: nlupp
nlupp_keywords: true
backbone: sentence-transformers/all-mpnet-base-v2
tuned_layers: 6
lora_rank: 8
lora_learning_rate: 0.003
head_learning_rate: 0.003
min_steps: 150
passes: 6
per_device_train_batch_size: 16
learning_rate: 0.0001
warmup_steps: 0.1
save_steps: 200
bf16: auto
bf16_eval: auto
