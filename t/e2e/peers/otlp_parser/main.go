// Reads an OTLP request in JSON with the OpenTelemetry Collector's own parser,
// and prints what that has understood.
package main

import (
	"io"
	"log"
	"os"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	var parser ptrace.JSONUnmarshaler
	var printer ptrace.JSONMarshaler

	traces := must(parser.UnmarshalTraces(must(io.ReadAll(os.Stdin))))
	must(os.Stdout.Write(must(printer.MarshalTraces(traces))))
}
