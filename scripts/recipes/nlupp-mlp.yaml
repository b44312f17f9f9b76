# Baseline: an MLP on a frozen sentence encoder.
family: nlu_mlp
dataset: nlupp
min_steps: 1000
passes: 60
threshold: 0.15
head_learning_rate: 0.01
per_device_train_batch_size: 32
