from support import WithAsyncClient, WithClient, command

from artifact_bloom import Error


class Algorithms(WithClient):
    def test_a_catalog_takes_and_gives_digests_of_its_own(self) -> None:
        for algorithm, size in (("md5", 16), ("sha1", 20), ("blake3", 32)):
            name = f"{self.own(1)[0][:20]}-{algorithm}"
            command("catalog", "create", name, "--algorithm", algorithm)
            client = self.connect(catalog=name)
            other = "sha256:" + self.own(1)[0]
            kept, garbage = (digest[:2 * size] for digest in self.own(2))
            with client.lease() as lease:
                lease.upload([f"{algorithm}:{kept}", bytes.fromhex(garbage)], lambda _: None)
            self.assertTrue(client.exists(garbage))
            self.assertEqual(client.missing([kept, kept[::-1]]), [kept[::-1]])
            for wrong in [other] if size == 32 else [other, other[7:]]:
                with self.assertRaisesRegex(Error, "(?i)sha-?256.*(md5|sha-?1|blake3)"):
                    client.add([wrong])
                self.assert_fails("INVALID_ARGUMENT", client.exists, wrong)
            self.assertRaises(ValueError, client.add, [f"{algorithm}:{kept}", other])

            deleted: list[str] = []
            client.collect(
                lambda: [kept], deleted.append, lambda: [kept, garbage, other], grace=0
            )
            self.assertEqual(deleted, [garbage])
            self.assertEqual(list(client.export()), [kept])
            self.assertEqual([c.removed for c in client.watch(1, follow=False)], [[garbage]])
            self.assertEqual(client.replace([kept, kept[::-1]]).added, 1)


class AsyncAlgorithms(WithAsyncClient, Algorithms):
    pass
