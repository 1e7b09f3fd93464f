local room(number) = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'room-%d' % number, labels+: { floor: std.toString(number % 4) } },
  data: { seats: std.manifestJson([{ seat: seat, lamp: seat % 2 == 0 } for seat in std.range(1, 8)]) },
};
[room(number) + { metadata+: { namespace: 'library' } } for number in std.range(1, 60)]
