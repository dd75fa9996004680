"""HLS's encryption of whole segments: AES-128 in CBC mode, with PKCS #7 padding."""

from collections.abc import Iterable, Iterator

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from filterd.core.errors import SourceError


class SegmentCipher:
    """Decrypts and encrypts segments with one key and initialisation vector."""

    def __init__(self, key: bytes, iv: bytes) -> None:
        if len(key) != 16:
            raise SourceError("its key is not 16 bytes long")
        self._cipher = Cipher(algorithms.AES128(key), modes.CBC(iv))

    def decrypt(self, data: bytes) -> bytes:
        return b"".join(self.decrypt_pieces([data]))

    def decrypt_pieces(self, pieces: Iterable[bytes]) -> Iterator[bytes]:
        decryptor, unpadder = self._cipher.decryptor(), PKCS7(128).unpadder()
        for piece in pieces:
            yield unpadder.update(decryptor.update(piece))
        try:
            yield unpadder.update(decryptor.finalize()) + unpadder.finalize()
        except ValueError:
            raise SourceError("its key does not decrypt it") from None

    def encrypt(self, data: bytes) -> bytes:
        encryptor, padder = self._cipher.encryptor(), PKCS7(128).padder()
        return encryptor.update(padder.update(data) + padder.finalize()) + encryptor.finalize()
