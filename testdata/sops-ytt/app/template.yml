{
	"data": "ENC[AES256_GCM,data:1d5BZUQ9QouwIrePsdyYveG2kwTQHBtM4BF3Njgn9HQnfNtHU7SmWRL3R5n6wzG5PDas9S1yNolukEyE7VPzxDbXhhaVqozpwl80pgwBpV6T7Yv4HwGi1mUik6tBi9qc9Tyiq+Ke6kXHusyLAJY9eRYrJvdCrQYXoIPrfOlQip2RrnDhSzg2UKK/SR2DGR9qTUMO82yf15DJ+uSV,iv:aSXx954nx6fKHxqGb444dz6/S+U7qNKFbN4YyS93v0M=,tag:rWHAm6aRUUYtiKwY5m+T4w==,type:str]",
	"sops": {
		"age": [
			{
				"enc": "-----BEGIN AGE ENCRYPTED FILE-----\nYWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBTeFdPTEZxQXM3aEhHbHU1\nVXdNNldDVEF1bGtlUjNjdVBCOGU4OFR6MGtrCmtqcElRVi83azljY21mR2dyMzhs\nVERqMTRkVUNEZFBMZ3hJbXZ2VGRoUXMKLS0tIE9oazVzYjk3b3NsN0F4SlVFbnI5\nckZYSHAwU0JwdS9Ea0hFNzdPSDdJMGcKTiwSd0Fml+LgXoQZHTei09vjWJYL++B7\nHo0j9OnWwN7J68b5qa6zZPMN8x94VEwL1h8gslX8aq9XWQTz0Nw4/A==\n-----END AGE ENCRYPTED FILE-----\n",
				"recipient": "age1lljarsq6e3fx4ycyu3f27aawn6qlq58qw76w7yccxvwp8wn9yerq5crucq"
			}
		],
		"lastmodified": "2026-12-26T08:44:10Z",
		"mac": "ENC[AES256_GCM,data:rArFviMfVCYWVK1LpQABuJz831vSuomgL7ll3RkS/NgYTNKTOS2E3XFJVyjhPaqjN377TPsCNN4DdRnzndGHSvQ+oiBAp/jCb4chtSwZoRlyyECFP0QWjEBczAuYUmDN8EAhrFIe39scPl9tfdbAP3fERbCof32k44gRlT5DylI=,iv:MXHKxhdzpvqZLUKYmPyrld/hQr69HCm6eL2tl42HEYc=,tag:W1dc9RrQyj9GlJEU5xFa9A==,type:str]",
		"version": "3.13.1"
	}
}
