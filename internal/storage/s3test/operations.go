package s3test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// upload is a multipart upload.
type upload struct {
	key          string
	hasChecksums bool
	parts        map[int]object
}

// readBody decodes a body, and checks it against its checksum, which may come in a trailer.
func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	const header = "x-amz-checksum-crc32"
	if strings.Contains(r.Header.Get("Content-Encoding"), "aws-chunked") {
		trailer := body[bytes.LastIndex(body, []byte(header+":"))+len(header)+1:]
		r.Header.Set(header, string(bytes.TrimSpace(trailer)))
		body, err = io.ReadAll(httputil.NewChunkedReader(bytes.NewReader(body)))
	}
	if claimed := r.Header.Get(header); claimed != "" && claimed != checksum(body) {
		return nil, errors.New("the checksum differs")
	}
	return body, err
}

func checksum(data []byte) string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(data)))
}

// serve needs mu to be held.
func (s *Server) serve(w http.ResponseWriter, r *http.Request, body []byte) {
	key := Key(r)
	switch Operation(r) {
	case "HeadBucket":
	case "HeadObject", "GetObject":
		s.get(w, r)
	case "PutObject":
		s.put(w, r, body)
	case "CopyObject":
		if source, found := s.copySource(w, r); found {
			s.objects[key] = source
			reply(w, "CopyObjectResult", struct{ ETag string }{source.etag()})
		}
	case "DeleteObject":
		delete(s.objects, key)
		w.WriteHeader(http.StatusNoContent)
	case "DeleteObjects":
		s.deleteObjects(w, body)
	case "ListObjectsV2":
		s.list(w, r.URL.Query())
	case "ListMultipartUploads":
		s.listUploads(w, r.URL.Query().Get("prefix"))
	case "CreateMultipartUpload":
		id := fmt.Sprint(serial.Add(1))
		s.uploads[id] = &upload{key, r.Header.Get("X-Amz-Checksum-Algorithm") != "", map[int]object{}}
		reply(w, "InitiateMultipartUploadResult", struct{ Key, UploadId string }{key, id})
	default:
		s.serveUpload(w, r, body)
	}
}

func (s *Server) get(w http.ResponseWriter, r *http.Request) {
	o, found := s.objects[Key(r)]
	if !found {
		Fail(w, http.StatusNotFound, "NoSuchKey")
		return
	}
	w.Header().Set("ETag", o.etag())
	w.Header().Set("Content-Type", o.contentType)
	http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(o.data))
}

func (s *Server) put(w http.ResponseWriter, r *http.Request, body []byte) {
	_, exists := s.objects[Key(r)]
	switch {
	case r.ContentLength < 0 && r.Header.Get("X-Amz-Decoded-Content-Length") == "":
		Fail(w, http.StatusLengthRequired, "MissingContentLength")
	case exists && r.Header.Get("If-None-Match") == "*":
		Fail(w, http.StatusPreconditionFailed, "PreconditionFailed")
	default:
		o := object{body, r.Header.Get("Content-Type")}
		s.objects[Key(r)] = o
		w.Header().Set("ETag", o.etag())
	}
}

func (s *Server) copySource(w http.ResponseWriter, r *http.Request) (source object, found bool) {
	path, _ := url.QueryUnescape(r.Header.Get("X-Amz-Copy-Source"))
	source, found = s.objects[strings.TrimPrefix(path, s.Bucket+"/")]
	if !found {
		Fail(w, http.StatusNotFound, "NoSuchKey")
	}
	return source, found
}

func (s *Server) deleteObjects(w http.ResponseWriter, body []byte) {
	var request struct {
		Keys []string `xml:"Object>Key"`
	}
	if xml.Unmarshal(body, &request) != nil || len(request.Keys) == 0 || len(request.Keys) > 1000 {
		Fail(w, http.StatusBadRequest, "MalformedXML")
		return
	}
	for _, key := range request.Keys {
		delete(s.objects, key)
	}
	reply(w, "DeleteResult", struct{}{})
}

func (s *Server) list(w http.ResponseWriter, query url.Values) {
	type entry struct {
		Key, ETag string
		Size      int
	}
	type common struct{ Prefix string }
	var page struct {
		EncodingType          string
		Contents              []entry
		CommonPrefixes        []common
		IsTruncated           bool
		NextContinuationToken string `xml:",omitempty"`
	}
	page.EncodingType = "url"
	prefix, delimiter := query.Get("prefix"), query.Get("delimiter")
	last, _ := url.QueryUnescape(query.Get("continuation-token"))
	room, err := strconv.Atoi(query.Get("max-keys"))
	if err != nil || room > s.PageSize {
		room = s.PageSize
	}
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		rest, under := strings.CutPrefix(key, prefix)
		dir, _, isGrouped := strings.Cut(rest, "/")
		isGrouped = isGrouped && delimiter == "/"
		if isGrouped {
			key = prefix + dir + "/"
		}
		if !under || key <= last {
			continue
		}
		if room == 0 {
			page.IsTruncated, page.NextContinuationToken = true, url.QueryEscape(last)
			break
		}
		room--
		last = key
		if isGrouped {
			page.CommonPrefixes = append(page.CommonPrefixes, common{url.QueryEscape(key)})
		} else {
			page.Contents = append(page.Contents, entry{url.QueryEscape(key), s.objects[key].etag(), len(s.objects[key].data)})
		}
	}
	reply(w, "ListBucketResult", page)
}

func (s *Server) listUploads(w http.ResponseWriter, prefix string) {
	type entry struct{ Key, UploadId string }
	var page struct{ Upload []entry }
	for id, u := range s.uploads {
		if strings.HasPrefix(u.key, prefix) {
			page.Upload = append(page.Upload, entry{u.key, id})
		}
	}
	reply(w, "ListMultipartUploadsResult", page)
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request, body []byte) {
	id := r.URL.Query().Get("uploadId")
	number, _ := strconv.Atoi(r.URL.Query().Get("partNumber"))
	u := s.uploads[id]
	if u == nil {
		Fail(w, http.StatusNotFound, "NoSuchUpload")
		return
	}
	switch Operation(r) {
	case "UploadPart":
		u.parts[number] = object{data: body}
		w.Header().Set("ETag", u.parts[number].etag())
		w.Header().Set("X-Amz-Checksum-Crc32", checksum(body))
	case "UploadPartCopy":
		var first, last int
		_, _ = fmt.Sscanf(r.Header.Get("X-Amz-Copy-Source-Range"), "bytes=%d-%d", &first, &last)
		if source, found := s.copySource(w, r); found {
			u.parts[number] = object{data: source.data[first : last+1]}
			reply(w, "CopyPartResult", struct{ ETag string }{u.parts[number].etag()})
		}
	case "AbortMultipartUpload":
		delete(s.uploads, id)
		w.WriteHeader(http.StatusNoContent)
	case "CompleteMultipartUpload":
		whole, ok := u.join(body)
		if !ok {
			Fail(w, http.StatusBadRequest, "InvalidPart")
			return
		}
		s.objects[u.key] = whole
		delete(s.uploads, id)
		reply(w, "CompleteMultipartUploadResult", struct{ ETag string }{whole.etag()})
	}
}

// join puts together the parts that a CompleteMultipartUpload request lists.
func (u *upload) join(body []byte) (whole object, ok bool) {
	var request struct {
		Part []struct {
			PartNumber          int
			ETag, ChecksumCRC32 string
		}
	}
	if xml.Unmarshal(body, &request) != nil {
		return object{}, false
	}
	for _, listed := range request.Part {
		part := u.parts[listed.PartNumber]
		if listed.ETag != part.etag() || u.hasChecksums && listed.ChecksumCRC32 != checksum(part.data) {
			return object{}, false
		}
		whole.data = append(whole.data, part.data...)
	}
	return whole, true
}
