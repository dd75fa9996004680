"""HLS's encryption of whole segments: AES-128 in CBC mode, with PKCS #7 padding."""

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.padding import PKCS7

from filterd.proxy.exchange import UnreadableError


class SegmentCipher:
    def __init__(self, key: bytes, iv: bytes) -> None:
        if len(key) != 16:
            raise UnreadableError("its key is not 16 bytes long")
        self._cipher = Cipher(algorithms.AES128(key), modes.CBC(iv))

    def decrypt(self, data: bytes) -> bytes:
        decryptor, unpadder = self._cipher.decryptor(), PKCS7(128).unpadder()
        try:
            return unpadder.update(decryptor.update(data) + decryptor.finalize()) + unpadder.finalize()
        except ValueError:
            raise UnreadableError("its key does not decrypt it") from None

    def encrypt(self, data: bytes) -> bytes:
        encryptor, padder = self._cipher.encryptor(), PKCS7(128).padder()
        return encryptor.update(padder.update(data) + padder.finalize()) + encryptor.finalize()
