# MySQL in place of PostgreSQL: docker compose -f docker-compose.yml -f deploy/compose/mysql.yml up
x-mysql: &mysql
  environment:
    TRACEGATE_DATABASE_URL: mysql://tracegate@database/tracegate

services:
  database:
    image: mysql:8.4
    environment: !override
      MYSQL_DATABASE: tracegate
      MYSQL_USER: tracegate
      MYSQL_PASSWORD_FILE: /run/secrets/database-password
      # The image logs this password, so root may connect only from inside the container.
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_ROOT_HOST: localhost
    volumes: !override ["mysql:/var/lib/mysql"]
    healthcheck:
      test: [CMD, mysqladmin, ping, --host=127.0.0.1]

  migrate: *mysql
  server: *mysql
  worker: *mysql

volumes:
  mysql:
