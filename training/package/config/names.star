load("@ytt:assert", "assert")
load("@ytt:data", "data")
load("@ytt:regexp", "regexp")
load("@ytt:struct", "struct")

def full_name(*parts, separator="-"):
  name = separator.join([part.lower().replace("_", "-") for part in parts if part])
  regexp.match("^[a-z]([-a-z0-9]*[a-z0-9])?$", name) or assert.fail("{} is no name".format(name))
  return name[:63]
end

def labels(component, **more):
  result = {"app.kubernetes.io/name": "library", "app.kubernetes.io/component": component}
  result.update(struct.decode(data.values.customLabels))
  for key in sorted(more.keys()):
    result["library.example.com/" + key] = str(more[key])
  end
  return result
end

def database_url():
  database = data.values.database
  return "postgres://%s:%s@db:%d/books?%s" % (database.user, database.password, database.port, "&".join(database.options))
end
