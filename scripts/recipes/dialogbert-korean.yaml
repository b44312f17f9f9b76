# A smaller DialogBERT for single Korean exchanges. `tokenizer=morpheme` needs the `korean` extra.
family: dialogbert
dataset: korean_chatbot
tokenizer: subword
utterance_layers: 2
context_layers: 1
decoder_layers: 2
regression_weight: 0
ranking_weight: 0
passes: 3
muon: true
learning_rate: 0.002
weight_decay: 0.05
warmup_steps: 0.03
per_device_train_batch_size: 96
bf16: auto
