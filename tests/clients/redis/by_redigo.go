// Uses the Redis port through redigo, and prints what it is told. See redis_clients_test.cc.
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/gomodule/redigo/redis"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	connection := must(redis.DialURL(os.Args[1], redis.DialClientName("test")))
	const key = "default:keys"
	fmt.Println(must(redis.Int(connection.Do("SADD", key, "a", "b"))))
	for _, command := range [][]any{{"MULTI"}, {"BF.ADD", key, "b"}, {"BF.ADD", key, "c"}} {
		must(0, connection.Send(command[0].(string), command[1:]...))
	}
	added := must(redis.Ints(connection.Do("EXEC")))
	found := must(redis.Ints(connection.Do("BF.MEXISTS", key, "c", "d")))
	fmt.Println(added[0], added[1], found[0], found[1])
	if _, err := connection.Do("SISMEMBER", "nothing:keys", "a"); err != nil {
		fmt.Println("refused")
	}
}
