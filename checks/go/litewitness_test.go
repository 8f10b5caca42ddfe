package checks

import (
	"crypto/ed25519"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// A witness is a real litewitness, which keeps its key, state and address across restarts.
type witness struct {
	*process
	t            *testing.T
	key, address string
	command      []string
}

// tool returns the built program, since killing "go tool" would orphan it.
func tool(t *testing.T, name string) string {
	t.Helper()
	return strings.TrimSpace(output(t, exec.Command("go", "tool", "-n", name)))
}

func newWitness(l *ledger) *witness {
	t := l.t
	t.Helper()
	db, origin, witnessctl := filepath.Join(t.TempDir(), "witness.db"), l.verifier().Name(), tool(t, "witnessctl")
	output(t, exec.Command(witnessctl, "add-log", "-db", db, "-origin", origin))
	output(t, exec.Command(witnessctl, "add-key", "-db", db, "-origin", origin, "-key", l.key()))
	socket, fingerprint := startAgent(t)
	program := tool(t, "litewitness")

	// litewitness does not say which port it got, so find a free one for it.
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	w := &witness{t: t, address: free.Addr().String()}
	check(t, free.Close())
	w.command = []string{program, "-name", "example.org/witness", "-db", db,
		"-ssh-agent", socket, "-key", fingerprint, "-listen", w.address}
	w.start()
	return w
}

func (w *witness) start() {
	w.t.Helper()
	w.process = start(w.t, exec.Command(w.command[0], w.command[1:]...))
	w.key = w.await(`vkeys="?([^"\s]+)"?\n`)
	w.await(`(msg=listening)`)
}

func startAgent(t *testing.T) (socket, fingerprint string) {
	t.Helper()
	public, secret, err := ed25519.GenerateKey(nil)
	check(t, err)
	keyring := agent.NewKeyring()
	check(t, keyring.Add(agent.AddedKey{PrivateKey: secret}))
	sshKey, err := ssh.NewPublicKey(public)
	check(t, err)

	// t.TempDir can be too long for a socket's path.
	dir, err := os.MkdirTemp("", "agent")
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	socket = filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", socket)
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				agent.ServeAgent(keyring, conn)
			}()
		}
	}()
	return socket, ssh.FingerprintSHA256(sshKey)
}
