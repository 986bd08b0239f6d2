package hadoopconf

import (
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	t.Setenv("SET", "yes")
	t.Setenv("EMPTY", "")
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	conf := Conf{"a": "1", "b": "${a}2", "key.1": "nested", "loop": "${loop}"}
	for value, want := range map[string]string{
		"${b}-${a}":             "12-1",
		"${key.${a}}":           "nested",
		"/user/${user.name}":    "/user/" + me.Username,
		"${env.SET}":            "yes",
		"${env.EMPTY:-default}": "default",
		"${env.EMPTY-default}":  "",
		"${env.UNSET-default}":  "default",
		"${a} ${unset} ${a}":    "1 ${unset} ${a}",
		"${} ${a b} $a ${a}":    "${} ${a b} $a 1",
		"${loop}":               "${loop}",
	} {
		if got := conf.Expand(value); got != want {
			t.Errorf("%s became %q, want %q", value, got, want)
		}
	}
}

func site(t *testing.T, files map[string]string) {
	dir := t.TempDir()
	t.Setenv("HADOOP_CONF_DIR", dir)
	for name, body := range files {
		text := `<?xml version="1.0" encoding="ISO-8859-1"?>
			<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + body + `</configuration>`
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

func TestLoad(t *testing.T) {
	site(t, map[string]string{
		"core-site.xml": `<property><name> padded </name><value>
				hdfs://${host}
			</value></property>
			<property><name>fixed</name><value>first</value><final>true</final></property>
			<property name="changed" value="first"/>
			<xi:include href="more.xml"/>
			<xi:include href="absent.xml"><xi:fallback><property name="fallback" value="used"/></xi:fallback></xi:include>`,
		"more.xml": `<property><name>host</name><value>caf` + "\xe9" + `</value></property>`,
		"hdfs-site.xml": `<property name="fixed" value="second"/><property name="changed" value="second"/>
			<property><name>host</name><value></value></property>`,
	})
	conf, err := Load()
	got := map[string]string{}
	for name := range conf {
		got[name] = conf.Get(name)
	}
	want := map[string]string{"padded": "hdfs://café", "fixed": "first", "changed": "second", "host": "café", "fallback": "used"}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestBrokenFilesAreNamed(t *testing.T) {
	for body, want := range map[string]string{
		`<xi:include href="absent.xml"/>`:    "absent.xml",
		`<xi:include href="core-site.xml"/>`: "includes itself",
		`<property>`:                         "core-site.xml",
	} {
		site(t, map[string]string{"core-site.xml": body})
		if _, err := Load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", body, err)
		}
	}
}
