-- The work of one partition that has come due.
-- include clock

return {'ok', unpack(redis.call('ZRANGE', KEYS[1], '-inf', now(), 'BYSCORE',
                                'LIMIT', 0, 64))}
