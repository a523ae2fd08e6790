# One image for the four services and for NATS, at the version that the tests use.
# From the repository's root: docker build -f deploy/Dockerfile -t gainsay .

FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/ ./cmd/gainsay github.com/nats-io/nats-server/v2

# The scorer needs Python and NumPy for the code tasks.
FROM python:3.12-slim-bookworm
# Any user can write to /data, so a container can run as whoever owns the credentials.
RUN pip install --no-cache-dir numpy==2.2.6 && install -d -m 1777 /data
COPY --from=build /out/ /usr/local/bin/
ENV XDG_STATE_HOME=/data GAINSAY_CACHE=/data/cache
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["gainsay"]
