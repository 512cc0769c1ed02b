"""The tree and the notes against what the standards publish."""

import subprocess
import sys

import pytest

from bunkerflow.audit.tlog import merkle, notes
from tests.support.site import ROOT

# Certificate Transparency's test vectors for RFC 6962.
_HEX = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f"]
LEAVES = [bytes.fromhex(each) for each in _HEX]
ROOTS = [
    "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855",
    "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d",
    "fac54203e7cc696cf0dfcb42c92a1d9dbaf70ad9e621f4bd8d98662f00e3c125",
    "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77",
    "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
    "4e3bbb1f7b478dcfe71fb631631519a3bca12c9aefca1612bfce4c13a86264d4",
    "76e67dadbcdf1e10e1b74ddc608abd2f98dfb16fbce75277b5232a127f2087ef",
    "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c",
    "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328",
]


def nodes_over(leaves):
    levels = merkle.levels([merkle.leaf_hash(leaf) for leaf in leaves])
    return lambda height, number: levels[height][number]


def spoilt(proof):
    yield [*proof, bytes(32)]
    for at in range(len(proof)):
        yield [*proof[:at], bytes(32), *proof[at + 1 :]]
        yield proof[:at] + proof[at + 1 :]


def test_roots_and_proofs_are_the_published_ones():
    nodes, frontier = nodes_over(LEAVES), merkle.Frontier()
    assert [merkle.root(nodes, size).hex() for size in range(9)] == ROOTS
    for leaf, root in zip(LEAVES, ROOTS[1:], strict=True):
        frontier.add(merkle.leaf_hash(leaf))
        assert frontier.root.hex() == root
    assert [each.hex() for each in merkle.inclusion_proof(nodes, 0, 8)] == [
        "96a296d224f285c67bee93c30f8a309157f0daa35dc5b87e410b78630a09cfc7",
        "5f083f0a1a33ca076a95279832580db3e0ef4584bdff1f54c8a360f50de3031e",
        "6b47aaf29ee3c2af9af889bc1fb9254dabd31177f16232dd6aab035ca39bf6e4",
    ]
    assert [each.hex() for each in merkle.consistency_proof(nodes, 6, 8)] == [
        "0ebc5d3437fbe2db158b9f126a1d118e308181031d0a949f8dededebc558ef6a",
        "ca854ea128ed050b41b35ffc1b87b8eb2bde461e9e3b5596ece6b9d5975a0ae0",
        "d37ee418976dd95753c1c73862b9398fa2a2cf9b4ff0fdfe8b30cd95209614b7",
    ]


def test_every_proof_of_a_small_tree_holds_and_no_spoilt_one_does():
    leaves = [bytes([each]) for each in range(20)]
    nodes = nodes_over(leaves)
    for size in range(1, 21):
        root = merkle.root(nodes, size)
        for at in range(size):
            proof = merkle.inclusion_proof(nodes, at, size)
            assert merkle.includes(root, size, at, leaves[at], proof)
            assert not merkle.includes(root, size, at + 1, leaves[at], proof)
            assert not any(merkle.includes(root, size, at, leaves[at], each) for each in spoilt(proof))
        for old in range(size + 1):
            proof, old_root = merkle.consistency_proof(nodes, old, size), merkle.root(nodes, old)
            assert merkle.extends(root, size, old_root, old, proof)
            assert not merkle.extends(root, size, bytes(32), old, proof)
            assert not any(merkle.extends(root, size, old_root, old, each) for each in spoilt(proof))


@pytest.mark.parametrize("old_size", [-1, 9])
def test_no_tree_extends_one_of_a_larger_or_negative_size(old_size):
    root = bytes.fromhex(ROOTS[8])
    assert not merkle.extends(root, 8, root, old_size, [])


def test_each_algorithm_alone_verifies_a_checkpoint_and_refuses_a_changed_one():
    signer, checkpoint = notes.Signer("log", bytes(range(64))), notes.Checkpoint("log", 8, bytes.fromhex(ROOTS[8]))
    note = signer.sign(checkpoint)
    assert [key.algorithm for key in signer.verifiers] == ["Ed25519", "ML-DSA-65"]
    for key in signer.verifiers:
        assert notes.verify(note, [notes.Verifier.parse(str(key))]) == checkpoint
        with pytest.raises(notes.Invalid, match="signature is false"):
            notes.verify(note.replace("\n8\n", "\n7\n"), [key])
    with pytest.raises(notes.Invalid, match="none of the trusted keys"):
        notes.verify(note, notes.Signer("log", bytes(64)).verifiers)
    for malformed in ["", note[:-1], note.replace("\n8\n", "\n08\n"), note * 100]:
        with pytest.raises(notes.Invalid, match="not a checkpoint"):
            notes.read(malformed)


def test_proofs_are_checked_without_django():
    program = "import sys, bunkerflow.audit.tlog.proofs; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == 0
