#@ load("@ytt:regexp", "regexp")
#@ load("@ytt:struct", "struct")

#@ def merge_sort(items):
#@   if len(items) < 2: return items
#@   left, right = merge_sort(items[:len(items) // 2]), merge_sort(items[len(items) // 2:])
#@   merged = []
#@   while left and right:
#@     merged.append(left.pop(0) if left[0] <= right[0] else right.pop(0))
#@   end
#@   return merged + left + right
#@ end

#@ def primes(limit):
#@   found = []
#@   for number in range(2, limit):
#@     is_prime = True
#@     for prime in found:
#@       if prime * prime > number: break
#@       if number % prime != 0: continue
#@       is_prime = False
#@       break
#@     end
#@     if is_prime: found = found + [number]
#@   end
#@   return found
#@ end

#@ def divisor(a, b):
#@   return a if b == 0 else divisor(b, a % b)
#@ end

#@ def tree(depth):
#@   return {"leaf-" + str(index): tree(depth - 1) if depth else index for index in range(3)}
#@ end

#@ def flatten(value, path, into):
#@   if type(value) != "dict":
#@     into[".".join(path)] = value
#@     return
#@   end
#@   for key, inner in value.items():
#@     flatten(inner, path + [key], into)
#@   end
#@ end

#@ def index_of(names):
#@   counts, text = {}, ""
#@   for name in names:
#@     for word in [part.strip().title() for part in name.split(".") if part.startswith("leaf")]:
#@       counts[word] = counts.get(word, 0) + 1
#@     end
#@     text += "{}: {}\n".format(name.replace(".", "/"), len(name))
#@   end
#@   return struct.make(counts=counts, lines=len(text.splitlines()))
#@ end

#@ def shelf_marks(count):
#@   marks = ["%s %d.%d" % ("QA", number, number * 7 % 100) for number in range(count)]
#@   known = [mark for mark in marks if regexp.match("^[A-Z]{2} \\d+\\.\\d$", mark)]
#@   own = [number for number in range(count // 4) if regexp.match("(QA|QB) %d\\.\\d+" % number, marks[number // 2 * 2])]
#@   return [len(own)] + [regexp.replace("(\\d+)\\.", mark, "${1}/") for mark in known[:20]]
#@ end

#@ flat = {}
#@ flatten(tree(6), [], flat)
sorted: #@ merge_sort([number * 7919 % 1009 for number in range(2000)])[:3]
primes: #@ len(primes(10000))
coprime: #@ len([1 for a in range(1, 100) for b in range(1, 100) if divisor(a, b) == 1])
index: #@ index_of(flat.keys())
marks: #@ shelf_marks(2000)
