# For development only: the password is public and Elasticsearch has none, so both listen on loopback alone.
#   postgres://cellstore:cellstore@127.0.0.1:5432/cellstore
#   http://127.0.0.1:9200
# With --profile citus, also a Citus cluster of a coordinator and two workers:
#   postgres://cellstore@127.0.0.1:5433/cellstore
name: cellstore

x-citus-node: &citus-node
  image: citusdata/citus:13.2.0
  profiles: [citus]
  command: [postgres, -c, max_connections=300, -c, citus.shard_count=8]
  environment:
    POSTGRES_USER: cellstore
    POSTGRES_DB: cellstore
    POSTGRES_HOST_AUTH_METHOD: trust
  healthcheck:
    test: [CMD, pg_isready, --host=127.0.0.1, --username=cellstore]
    interval: 2s
    timeout: 5s
    retries: 60

services:
  postgres:
    image: postgres:18
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: cellstore
      POSTGRES_PASSWORD: cellstore
      POSTGRES_DB: cellstore
    ports:
      - 127.0.0.1:5432:5432
    shm_size: 256mb
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the image's first, temporary server answers on the Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cellstore]
      interval: 2s
      timeout: 5s
      retries: 60

  elasticsearch:
    image: docker.elastic.co/elasticsearch/elasticsearch:9.4.3
    environment:
      discovery.type: single-node
      xpack.security.enabled: "false"
      cluster.routing.allocation.disk.threshold_enabled: "false"
      ES_JAVA_OPTS: -Xms1g -Xmx1g
    ports:
      - 127.0.0.1:9200:9200
    volumes:
      - elasticsearch:/usr/share/elasticsearch/data
    healthcheck:
      test: [CMD, curl, --silent, --fail, "http://127.0.0.1:9200/_cluster/health?wait_for_status=yellow&timeout=1s"]
      interval: 2s
      timeout: 5s
      retries: 90

  citus-worker-1: *citus-node
  citus-worker-2: *citus-node
  citus:
    <<: *citus-node
    ports:
      - 127.0.0.1:5433:5432
    depends_on:
      citus-worker-1: { condition: service_healthy }
      citus-worker-2: { condition: service_healthy }
    configs:
      - source: citus-nodes
        target: /docker-entrypoint-initdb.d/100-nodes.sql

configs:
  citus-nodes:
    content: |
      select citus_set_coordinator_host('citus', 5432);
      select citus_add_node('citus-worker-1', 5432);
      select citus_add_node('citus-worker-2', 5432);

volumes:
  postgres:
  elasticsearch:
