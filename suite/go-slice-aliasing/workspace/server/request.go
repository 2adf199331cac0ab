// Package server handles requests.
package server

import "example.com/service/logs"

// Request is one call to the service.
type Request struct {
	Log logs.Logger
}

func NewRequest(base logs.Logger, id string) *Request {
	return &Request{Log: base.With("request", id)}
}

// SignIn notes who is calling. It is called again when an administrator acts for someone else.
func (r *Request) SignIn(user string) {
	r.Log = r.Log.With("user", user)
}
