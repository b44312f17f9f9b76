# The base tracker, tuned on your own dialogues: schema=FILE train_file=FILE.
family: tracker
init_from: tracker-base
passes: 4
muon: true
learning_rate: 0.0005
warmup_steps: 0.1
per_device_train_batch_size: 8
bf16: auto
