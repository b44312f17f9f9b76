# A DialogBERT whose weights take 12 MB, with all three losses and three passes.
family: dialogbert
dataset: dailydialog
utterance_layers: 2
context_layers: 1
decoder_layers: 2
num_attention_heads: 4
passes: 3
muon: true
learning_rate: 0.002
weight_decay: 0.2
warmup_steps: 0.03
per_device_train_batch_size: 24
save_steps: 0.1
bf16: auto
save_half: true
