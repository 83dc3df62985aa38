# From the project's root: docker build --file deploy/Dockerfile --tag slotwise:0.1.0 .
FROM --platform=$BUILDPLATFORM maven:3-eclipse-temurin-17 AS hook
WORKDIR /src
COPY pom.xml .
COPY hook hook
COPY test/jobs/pom.xml test/jobs/
RUN mvn --batch-mode --quiet --projects hook --also-make package -DskipTests

FROM --platform=$BUILDPLATFORM golang:1.26 AS service
ARG TARGETARCH
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags=-s -o /slotwise ./cmd/slotwise

# An init container needs busybox's cp to hand the hook to a JobManager.
FROM busybox:1.37
COPY --from=service /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=service /slotwise /bin/slotwise
COPY --from=hook /src/hook/target/slotwise-hook.jar /opt/slotwise/
USER 65532:65532
EXPOSE 8470 8443
ENTRYPOINT ["slotwise"]
