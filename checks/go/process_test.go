package checks

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

const patience = 90 * time.Second

// A process runs until it is stopped, or its test ends.
type process struct {
	t    *testing.T
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	stop func()
}

func start(t *testing.T, cmd *exec.Cmd) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	p := &process{t: t, cmd: cmd, log: log.Name(), done: make(chan struct{})}
	go func() {
		cmd.Wait()
		close(p.done)
	}()
	p.stop = sync.OnceFunc(func() {
		cmd.Process.Kill()
		<-p.done
	})
	t.Cleanup(func() {
		p.stop()
		if t.Failed() {
			printed := p.printed()
			t.Logf("%v ended with:\n%s", cmd, printed[max(0, len(printed)-3000):])
		}
	})
	return p
}

func (p *process) printed() string {
	text, _ := os.ReadFile(p.log)
	return string(text)
}

// await returns the pattern's first group, once the process has printed it.
func (p *process) await(pattern string) string {
	p.t.Helper()
	var match []string
	eventually(p.t, "output that matches "+pattern, func() bool {
		select {
		case <-p.done:
			p.t.Fatalf("%v exited early", p.cmd)
		default:
		}
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.printed())
		return match != nil
	})
	return match[1]
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// With no proxy, whatever the environment says.
var httpClient = &http.Client{Transport: &http.Transport{}, Timeout: patience}

type server struct {
	*process
	url, token string
}

func (l *ledger) serve(token string, args ...string) *server {
	l.t.Helper()
	p := start(l.t, l.command(append([]string{"serve", "--listen", "127.0.0.1:0", "--log", "warn"}, args...)...))
	return &server{p, p.await(`Listening on (\S+)\n`), token}
}

func (s *server) request(method, path, body string, wantStatus int) string {
	s.t.Helper()
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/json")
	response, err := httpClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	check(s.t, err)
	if response.StatusCode != wantStatus {
		s.t.Fatalf("%s %s: %s, want %d: %s", method, path, response.Status, wantStatus, reply)
	}
	return string(reply)
}

func (s *server) get(path string) string {
	s.t.Helper()
	return s.request(http.MethodGet, path, "", http.StatusOK)
}

func (s *server) append(record string) {
	s.t.Helper()
	s.request(http.MethodPost, "/v1/records", record, http.StatusCreated)
}
