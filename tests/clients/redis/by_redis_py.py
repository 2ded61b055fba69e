"""Uses the Redis port through redis-py, and prints what it is told. See redis_clients_test.cc."""

import sys
from typing import Any

import redis

KEY = "default:keys"

client: Any = redis.Redis.from_url(sys.argv[1], client_name="test", health_check_interval=1)
print(client.sadd(KEY, "a", "b"))
# A pipeline is a transaction by default.
added = client.pipeline().sadd(KEY, "b").sadd(KEY, "c").execute()
print(*added, *client.bf().mexists(KEY, "c", "d"))
try:
    client.sismember("nothing:keys", "a")
except redis.ResponseError:
    print("refused")
