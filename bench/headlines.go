package main

import "fmt"

const java = "SPARK_LOCAL_IP=127.0.0.1 exec java -Xmx4g -XX:+UseParallelGC " +
	"--add-opens=java.base/{java.lang,java.lang.invoke,java.nio,java.util,sun.nio.ch}=ALL-UNNAMED"

// headline is a job that the plugins and all three native engines run.
func headline(name, job, inputs, args, answer string) benchCase {
	c := newCase("main/"+name, inputs, answer)
	for _, engine := range nativeEngines {
		c.commands = append(c.commands, command{engine, fmt.Sprintf("exec $PEERS/bin/python $BENCH/peers/engines.py %s %s %s", engine, job, inputs)})
	}
	c.commands = append(c.commands, plugins(job, args)...)
	return c
}

var nativeEngines = []string{"duckdb", "clickhouse", "polars"}

// withJVMs adds Hadoop and Spark, running user code.
func (c benchCase) withJVMs(job string) benchCase {
	c.commands = append(c.commands, command{"hadoop", fmt.Sprintf("%s HadoopJobs %s out %s", java, job, c.inputs)})
	return c.withSpark(job)
}

func (c benchCase) withSpark(job string) benchCase {
	c.commands = append(c.commands, command{"spark", fmt.Sprintf("%s SparkJobs %s out %s", java, job, c.inputs)})
	return c
}

// withScripts adds the job in Python and JavaScript, and in PySpark.
func (c benchCase) withScripts(job string) benchCase {
	script := func(engine, file string) command {
		return command{engine, fmt.Sprintf("exec wasmr submit $BENCH/../examples/%s/%s -q -o out %s", engine, file, c.inputs)}
	}
	c.commands = append(c.commands,
		command{"pyspark", fmt.Sprintf("SPARK_LOCAL_IP=127.0.0.1 exec $PYSPARK_PYTHON $BENCH/peers/pyspark_jobs.py %s %s", job, c.inputs)},
		script("python", job+".py"), script("js", job+".js"))
	return c
}

func headlines() []benchCase {
	small := headline("small", "wordcount", "text-1m", "text-1m", anyOrder).withJVMs("wordcount")
	small.name = "small/wordcount"
	return []benchCase{
		headline("wordcount", "wordcount", "text", "text", anyOrder).withJVMs("wordcount").withScripts("wordcount"),
		headline("stats", "stats", "readings", "readings", anyOrder).withJVMs("stats"),
		headline("long-keys", "stats", "readings-long", "readings-long", anyOrder),
		headline("sort", "sort", "lines", "lines", inOrder).withJVMs("sort"),
		headline("sessions", "sessions", "clicks", "clicks", anyOrder).withJVMs("sessions").withScripts("sessions"),
		headline("join", "join", "customers orders", joinInputs, anyOrder).withJVMs("join"),
		headline("logs", "logs", "access.log", "access.log", anyOrder).withSpark("logs").withScripts("logs"),
		headline("events", "events", "events.jsonl", "events.jsonl", anyOrder).withSpark("events").withScripts("events"),
		headline("tpch1", "tpch1", "tpch", "-i lineitem=tpch/lineitem.parquet", anyOrder),
		headline("tpch3", "tpch3", "tpch", "-i lineitem=tpch/lineitem.parquet -i orders=tpch/orders.parquet -i customer=tpch/customer.parquet", anyOrder),
		small,
	}
}
