FROM python:3.14-slim

RUN useradd --system --uid 10001 --create-home elengine \
    && install -d -o elengine -m 700 /data

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source && rm -r /source

USER elengine
ENV ELENGINE_DATA_DIR=/data
# Compile the solvers now. The cache is in the user's home.
RUN python -c "import worker.preload"

VOLUME /data
EXPOSE 8000
CMD ["elengine", "serve", "--host", "0.0.0.0"]
