# UNTESTED: this image has not been built or run.
#
#   docker build -f deploy/Dockerfile --build-arg VERSION=v0.2.0 -t deed .
#
# The image holds only deed. For MCP servers that Deed starts as commands, copy /usr/local/bin/deed
# into an image that has their runtime.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -o /out/deed \
      -ldflags "-s -w -X $(go list -m)/internal/cli.release=$VERSION" ./cmd/deed \
    && mkdir /out/data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/deed /usr/local/bin/deed
COPY --from=build --chown=nonroot:nonroot /out/data /var/lib/deed
ENV DEED_HOME=/var/lib/deed
VOLUME /var/lib/deed
# A deed.yaml mounted here is the config.
WORKDIR /etc/deed
EXPOSE 7433
ENTRYPOINT ["/usr/local/bin/deed"]
CMD ["serve", "--listen", ":7433", "--log-json"]
