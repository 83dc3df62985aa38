package kubelab

import (
	"context"
	"net"
	"net/http"
	"strings"

	"github.com/miekg/dns"
	core "k8s.io/api/core/v1"
	discovery "k8s.io/api/discovery/v1"
)

const clusterDomain = "cluster.local"

// serveDNS knows only the names of Services.
func (c *Cluster) serveDNS() error {
	server := &dns.Server{Handler: dns.HandlerFunc(c.answer)}
	err := c.Lab.Network.Do(func() (err error) {
		server.PacketConn, err = net.ListenPacket("udp", controlIP+":53")
		return err
	})
	if err != nil {
		return err
	}
	c.Lab.OnClose(func() { _ = server.PacketConn.Close() })
	go func() { _ = server.ActivateAndServe() }() // It ends with its socket.
	return nil
}

func (c *Cluster) answer(w dns.ResponseWriter, query *dns.Msg) {
	question := query.Question[0]
	reply := new(dns.Msg).SetReply(query)
	reply.Authoritative = true
	ips := c.lookUp(question.Name)
	if len(ips) == 0 {
		reply.Rcode = dns.RcodeNameError
	}
	for _, ip := range ips {
		if question.Qtype == dns.TypeA {
			header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET, Ttl: 5}
			reply.Answer = append(reply.Answer, &dns.A{Hdr: header, A: net.ParseIP(ip)})
		}
	}
	_ = w.WriteMsg(reply) // The client asks again.
}

func (c *Cluster) lookUp(host string) (ips []string) {
	both, isService := strings.CutSuffix(host, ".svc."+clusterDomain+".")
	name, namespace, _ := strings.Cut(both, ".")
	if !isService || namespace == "" || strings.Contains(namespace, ".") {
		return nil
	}
	var service core.Service
	if c.Call(context.Background(), http.MethodGet, "/api/v1/namespaces/"+namespace+"/services/"+name, nil, &service) != nil {
		return nil
	}
	if service.Spec.ClusterIP != core.ClusterIPNone {
		return service.Spec.ClusterIPs
	}
	var slices discovery.EndpointSliceList
	path := "/apis/discovery.k8s.io/v1/namespaces/" + namespace + "/endpointslices?labelSelector=" + discovery.LabelServiceName + "%3D" + name
	_ = c.Call(context.Background(), http.MethodGet, path, nil, &slices) // The name is then unknown for now.
	for _, slice := range slices.Items {
		for _, endpoint := range slice.Endpoints {
			if *endpoint.Conditions.Ready {
				ips = append(ips, endpoint.Addresses...)
			}
		}
	}
	return ips
}
