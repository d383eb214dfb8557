// An exec plugin with few imports, so that it compiles quickly. With a file argument, it generates a ConfigMap
// from that file and its other arguments. Without one, it is a KRM function that raises the replica count.
package main

import (
	"io"
	"os"
	"strconv"
	"strings"
)

const configMapHeader = `apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations: {kustomize.config.k8s.io/needs-hash: "true"}
data:
`

func main() {
	if len(os.Args) > 1 {
		config, arguments := must(os.ReadFile(os.Args[1])), strings.Join(os.Args[2:], "<>")
		must(os.Stdout.WriteString(configMapHeader + "  config: " + strconv.Quote(string(config)) + "\n"))
		must(os.Stdout.WriteString("  arguments: " + strconv.Quote(arguments) + "\n"))
		return
	}
	resourceList := string(must(io.ReadAll(os.Stdin)))
	must(os.Stdout.WriteString(strings.ReplaceAll(resourceList, "replicas: 3\n", "replicas: 5\n")))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
