# PostgreSQL, one server and any number of workers, which share only the database. See docs/deploy.md.
name: tracegate

x-tracegate: &tracegate
  build: .
  environment:
    TRACEGATE_DATABASE_URL: postgres://tracegate@postgres/tracegate
    # Apart from the URL, so that it needs no percent-encoding.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?set it in .env, such as from openssl rand -hex 24}
    TRACEGATE_MASTER_KEY: ${TRACEGATE_MASTER_KEY:?set it in .env, such as from openssl rand -hex 32}
    TRACEGATE_PUBLIC_URL: ${TRACEGATE_PUBLIC_URL:-}
    TRACEGATE_TRUSTED_PROXIES: ${TRACEGATE_TRUSTED_PROXIES:-}
    TRACEGATE_LOG: ${TRACEGATE_LOG:-}
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tracegate
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the temporary server of the first start does not answer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tracegate]
      interval: 2s
      retries: 30
    restart: unless-stopped

  migrate:
    <<: *tracegate
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  server:
    <<: *tracegate
    command: [server]
    ports:
      - 127.0.0.1:8080:8080

  worker:
    <<: *tracegate
    command: [worker]

volumes:
  database:
