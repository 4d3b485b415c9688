# docker compose -f docker-compose.pg.yml up --wait
# DATABASE_URL=postgres://orders:orders@127.0.0.1:5432/orders npm start
services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: orders
      POSTGRES_PASSWORD: orders
    ports:
      - '127.0.0.1:5432:5432'
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username orders
      interval: 1s
      retries: 30

volumes:
  data:
