FROM python:3.11-slim
WORKDIR /manyturn
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt .
CMD ["manyturn", "train", "babi-pointer", "config=generated", "max_steps=400", "--output-dir", "runs/quickstart"]
