# DialogBERT with all three losses. `dataset=` names another corpus, and `train_file=` your own chats.
family: dialogbert
dataset: dailydialog
passes: 1
muon: true
learning_rate: 0.001
weight_decay: 0.05
warmup_steps: 0.03
per_device_train_batch_size: 12
save_steps: 0.1
bf16: auto
