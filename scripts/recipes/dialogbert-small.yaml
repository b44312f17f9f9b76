# A DialogBERT whose weights take 12 MB, with all three losses and ten passes. Best on a GPU.
family: dialogbert
dataset: dailydialog
utterance_layers: 2
context_layers: 1
decoder_layers: 2
num_attention_heads: 4
dropout: 0.1
passes: 10
muon: true
learning_rate: 0.002
weight_decay: 0.5
warmup_steps: 0.03
per_device_train_batch_size: 64
eval_steps: 0.2
load_best_model_at_end: true
bf16: auto
save_half: true
