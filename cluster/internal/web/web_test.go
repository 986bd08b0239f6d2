package web

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"wasmr/cluster/internal/member"
	"wasmr/host/report"
	"wasmr/host/task"
)

type oneJob struct{ report.Status }

func (j oneJob) Jobs(context.Context) ([]report.Status, error) { return []report.Status{j.Status}, nil }

func (j oneJob) Report(_ context.Context, id string) (*report.Report, error) {
	if id != j.ID {
		return nil, nil
	}
	return &report.Report{Status: j.Status}, nil
}

func TestOnlyTheTokenAndAKnownHostGetAnAnswer(t *testing.T) {
	config := Config{Source: oneJob{report.Status{ID: "one", Name: "private"}}, Members: func() []member.Member { return nil }}
	s, err := Start("0", config)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	page, _ := url.Parse(s.URL)
	if page.Hostname() != "127.0.0.1" {
		t.Fatalf("it listens on %s", page.Host)
	}
	for _, c := range []struct {
		method, host, path string
		status             int
	}{
		{"GET", page.Host, page.Path, 200},
		{"GET", page.Host, page.Path + "api/overview", 200},
		{"GET", "LocalHost:9", page.Path + "api/jobs/one", 200},
		{"GET", "[::1]:9", page.Path + "main.js", 200},
		{"GET", page.Host, page.Path + "api/jobs/two", 404},
		{"GET", page.Host, "/", 403},
		{"GET", page.Host, "/main.js", 403},
		{"GET", page.Host, "/api/overview", 403},
		{"GET", page.Host, "//api/overview", 403},
		{"GET", page.Host, page.Path[:len(page.Path)-2] + "/api/overview", 403},
		{"GET", "rebound.example:" + page.Port(), page.Path + "api/overview", 403},
		{"GET", "localhost.rebound.example", page.Path + "api/overview", 403},
		{"GET", "192.0.2.1", page.Path + "api/overview", 403},
		{"POST", page.Host, page.Path + "api/jobs/one", 405},
		{"DELETE", page.Host, page.Path + "api/jobs/one", 405},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), c.method, "http://"+page.Host+c.path, nil)
		request.Host = c.host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		if response.StatusCode != c.status || c.status != 200 && strings.Contains(string(body), "private") {
			t.Errorf("%+v: got %s: %.100s", c, response.Status, body)
		}
		if got := response.Header.Get("Content-Security-Policy"); !strings.HasPrefix(got, "default-src 'none'") || strings.Contains(got, "unsafe") {
			t.Errorf("%+v: the policy is %q", c, got)
		}
	}
}

func TestAPublicPageAnswersToAddressesAndItsOwnNames(t *testing.T) {
	s := &Server{names: []string{"node1"}}
	for host, want := range map[string]bool{"192.0.2.1:80": true, "[2001:db8::1]": true, "node1:80": true, "node1.rebound.example": false, "": false} {
		if s.answersTo(host) != want {
			t.Errorf("%q: want %v", host, want)
		}
	}
}

func TestAHugeJobIsCutDownButKeepsWhatMatters(t *testing.T) {
	const tasks = 100_000
	start := time.Now()
	rep := &report.Report{Status: report.Status{Started: start, Ended: start.Add((tasks + 1) * time.Second)}}
	rep.Stages = []report.Stage{{PartitionBytes: make([]int64, tasks)}}
	rep.Stages[0].PartitionBytes[tasks-1] = 99
	log := strings.Repeat("x", 64<<10)
	for i := range tasks {
		began := start.Add(time.Duration(i) * time.Second)
		rep.Attempts = append(rep.Attempts, report.Attempt{
			ID: fmt.Sprint(i), Kind: task.Map, State: report.Succeeded, Started: began, Ended: began.Add(2 * time.Second), Records: 10, Log: log,
		})
	}
	rep.Attempts[7].State, rep.Attempts[7].Error = report.Failed, "why"

	view := viewJob(rep, time.Now())
	if text, err := json.Marshal(view); err != nil || len(text) > 2<<20 {
		t.Errorf("%d bytes, %v", len(text), err)
	}
	if view.Attempts[1].ID != "7" || view.Logs[0].Error != "why" || view.TotalLogs != tasks {
		t.Errorf("it begins with attempt %s, and the log of %s, of %d", view.Attempts[1].ID, view.Logs[0].ID, view.TotalLogs)
	}
	if middle := view.Attempts[maxAttempts/2].Started.Sub(start).Seconds(); math.Abs(middle-tasks/2) > tasks/100 {
		t.Errorf("the attempts are not spread over the job: the middle one began after %.0f s", middle)
	}
	if got := view.Stages[0].Partitions; len(got.Bars) > maxBars || slices.Max(got.Bars) != 99 {
		t.Errorf("the partitions are %+v", got)
	}
	records := 0.0
	for _, rate := range view.MapRate {
		records += rate * (tasks + 1) / rateSteps
	}
	if math.Abs(records-10*tasks) > 1 || slices.Max(view.ReduceRate) != 0 {
		t.Errorf("the rates add up to %f records", records)
	}
	if rep.Attempts[tasks-1].Log != log {
		t.Error("the report has changed")
	}
}
