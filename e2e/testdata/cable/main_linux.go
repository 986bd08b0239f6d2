// Cable joins two network interfaces with a link that is slow and loses frames, as the netem module
// would in a kernel that has it. Usage: cable INTERFACE INTERFACE
package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	leastDelay = time.Millisecond
	jitter     = 2 * time.Millisecond
	loss       = 0.002
)

func main() {
	a, b := open(os.Args[1]), open(os.Args[2])
	fmt.Println("plugged in")
	go carry(a, b)
	carry(b, a)
}

func open(name string) *os.File {
	device, err := net.InterfaceByName(name)
	if err != nil {
		log.Fatal(err)
	}
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		log.Fatal(err)
	}
	everything := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	err = errors.Join(
		// With this header a frame keeps its note that the checksum is yet to be filled in.
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_VNET_HDR, 1),
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 4<<20),
		unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everything, Ifindex: device.Index}),
	)
	if err != nil {
		log.Fatal(err)
	}
	return os.NewFile(uintptr(fd), name)
}

type frame struct {
	bytes []byte
	due   time.Time
}

func carry(from, to *os.File) {
	underWay := make(chan frame, 1000)
	go func() {
		for f := range underWay {
			time.Sleep(time.Until(f.due))
			_, _ = to.Write(f.bytes) // one more that is lost
		}
	}()
	buffer := make([]byte, 128<<10)
	for {
		n, err := from.Read(buffer)
		if err == nil && rand.Float64() >= loss {
			underWay <- frame{bytes.Clone(buffer[:n]), time.Now().Add(leastDelay + rand.N(jitter))}
		}
	}
}
