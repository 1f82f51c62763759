# PostgreSQL, one server and any number of workers, which share only the database.
# Run deploy/make-secrets first. More settings go into .env. See docs/deploy.md.
name: tracegate

x-environment: &environment
  TRACEGATE_DATABASE_URL: postgres://tracegate@database/tracegate
  TRACEGATE_DATABASE_PASSWORD_FILE: /run/secrets/database-password
  TRACEGATE_MASTER_KEY_FILE: /run/secrets/master-key
  TRACEGATE_METRICS_LISTEN: 0.0.0.0:9464

x-ready: &ready
  # The image has no HTTP client.
  test:
    - CMD
    - bash
    - -c
    - exec 3<>/dev/tcp/127.0.0.1/9464 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && head -n 1 <&3 | grep -q ' 200 '
  interval: 5s

x-tracegate: &tracegate
  build: {context: ., target: server}
  env_file: [{path: .env, required: false}]
  environment: *environment
  secrets: [database-password, master-key]
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    migrate: {condition: service_completed_successfully}

services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: tracegate
      POSTGRES_PASSWORD_FILE: /run/secrets/database-password
    secrets: [database-password]
    volumes: ["database:/var/lib/postgresql/data"]
    shm_size: 256m
    healthcheck:
      # Over TCP, which the temporary server of the first start does not answer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tracegate]
      interval: 2s
      retries: 90
    restart: unless-stopped

  migrate:
    <<: *tracegate
    command: [migrate]
    restart: "no"
    depends_on:
      database: {condition: service_healthy}

  server:
    <<: *tracegate
    command: [server]
    environment:
      <<: *environment
      TRACEGATE_ADMIN_PASSWORD_FILE: /run/secrets/admin-password
    secrets: [database-password, master-key, admin-password]
    ports: ["127.0.0.1:8080:8080"]
    healthcheck: *ready

  worker:
    <<: *tracegate
    build: {context: ., target: worker}
    command: [worker]
    healthcheck: *ready
    pids_limit: 16384

secrets:
  admin-password: {file: .secrets/admin-password}
  database-password: {file: .secrets/database-password}
  master-key: {file: .secrets/master-key}

volumes:
  database:
