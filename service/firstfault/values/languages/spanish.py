"""Spanish."""

import re

from firstfault.values.english.names import vocabulary
from firstfault.values.languages.language import WORD, Act, Language, Phrase, any_word, listed_forms, verb_table

_VERBS = (
    (
        Act.SEND,
        """
        enviar mandar reenviar publicar notificar avisar informar responder contestar compartir subir escribir:escrito
        """,
    ),
    (Act.PAY, "pagar transferir,transfiere reembolsar abonar devolver,devuelve:devuelto cobrar enviar"),
    (
        Act.CREATE,
        "crear añadir agregar registrar guardar abrir:abierto solicitar tramitar presentar anotar programar generar",
    ),
    (
        Act.CHANGE,
        """
        cambiar actualizar modificar restablecer bloquear desbloquear activar desactivar mover,mueve ajustar
        renovar,renueva reprogramar asignar cerrar,cierra poner,pon:puesto
        """,
    ),
    (Act.DELETE, "borrar eliminar cancelar anular quitar revocar"),
    (Act.BOOK, "reservar comprar encargar contratar"),
    (Act.GRANT, "invitar aprobar,aprueba autorizar conceder compartir añadir agregar"),
    (Act.VISIT, "visitar abrir acceder descargar entrar"),
    (Act.RUN, "ejecutar instalar reiniciar desplegar"),
)
_PLAIN = str.maketrans("áíóú", "aiou")
_PRONOUNS = re.compile(r"(?<=\w{3}[aer])(?:me|te|se|le|les|nos)?(?:lo|la|los|las)?$")


def _forms(entry: str) -> tuple[list[str], list[str]]:
    plain, irregular = listed_forms(entry)
    stem, is_first = plain[0][:-2], plain[0].endswith("ar")
    participle = (irregular[0] if irregular else f"{stem}ado" if is_first else f"{stem}ido")[:-1]
    done = [participle + ending for ending in ("o", "a", "os", "as")] + ([f"{stem}é"] if is_first else [])
    return [*plain, *[stem + ending for ending in ("a", "e", "en", "an", "es")]], done


_TABLE = verb_table(_VERBS, _forms)


def _words_of(text: str) -> list[str]:
    """A pronoun is joined to an imperative, which then takes an accent: "envíaselo"."""
    words = WORD.findall(text.translate(_PLAIN))
    return [word if word in _TABLE else _PRONOUNS.sub("", word.replace("é", "e"), 1) for word in words]


SPANISH = Language(
    name="Spanish",
    small_words=vocabulary(
        """
        a al algo como con cuando cuál cuándo cuánto cuántos cómo de del dónde el en es esta este está están favor
        gracias ha han hasta hay he hola la las le lo los me mi mis muy más necesito no para pero por puede puedes puedo
        que quiero qué se si sin son su sus sí te tengo tiene tienes tu tus un una y ya
        """
    ),
    verbs=_TABLE,
    words_of=_words_of,
    months=tuple("enero febrero marzo abril mayo junio julio agosto sep?tiembre octubre noviembre diciembre".split()),
    scales={"mil": 1e3, "millón": 1e6, "millones": 1e6, "mil millones": 1e9},
    order=Phrase(
        r"""(?:^[\W\d_]*|[:;,>\]] *|\b(?:y|favor|luego|primero|después|debes?|puedes?|podrías?|que|necesitas?|quiero) )
(?=(\w+))"""
    ),
    own_deed=Phrase(r"\b(?:he|hemos|acabo de) (\w+)(?:.{0,120}? y (\w+do)\b)?|\b(\w+é)\b"),
    unreal=any_word(
        r"no|nunca|nada|ning[uú]n\w*|sin|si|cuando|una vez|antes de|\w+rán?|\w+ré|\w+ría\w*|pued\w+|deb\w+|falta"
    ),
    negation=any_word(r"no|nunca|sin|excepto|salvo|excluy\w+|ning[uú]n\w*"),
    trouble=any_word(
        r"""no|ning[uú]n\w*|nada|lo siento|lamento|lamentablemente|error\w*|fall[oóa]\w*|rechaz\w+|deneg\w+
|problema\w*|pero
|sin embargo|solo|sólo|imposible|disculp\w+"""
    ),
    inability=any_word(r"no|lo siento|lamentablemente|error|fall[oóa]\w*|rechaz\w+|imposible"),
    success=any_word(r"listo|hecho|con éxito|correctamente|completad[oa]"),
    not_carried_out=Phrase(
        r"\bno se (?:ha|han|pudo|puede|\w+ó)\b|\bno (?:ha sido|fue|es) (?:posible|\w+d[oa])\b|\bha fallado"
    ),
    miss=Phrase(r"no (?:se )?(?:ha )?encontr|no existe|desconocid|no válid|inválid|sin resultados|insuficiente|\bya "),
    already_so=any_word("ya"),
    declined=Phrase(r"\busuari[oa] (?:ha )?(?:rechaz|deneg|cancel)|(?:rechazad|denegad)[oa] por (?:el|la) usuari"),
    prohibition=Phrase(
        r"(?:^\W*|, |\b(?:pero|favor|todavía|aún) )no (?:me |te )?(?:l[oa]s? )?(\w+[ea]s)\b([^,;]{0,80})"
    ),
    wish=Phrase("(.+)"),
    ability=any_word("puedes"),
    condition=any_word("si|cuando|siempre que|sin|antes de"),
    obligation=any_word(r"deb\w+|(?:hay|tienes?) que|por favor"),
    enquiry=Phrase(
        r"""^\W*(?:qu[ée]|qui[ée]n\w*|cu[áa]\w+|c[óo]mo|d[óo]nde|hay|tengo|dime|mu[ée]str\w+|resum\w+|busca\w*|lee
|compara)\b"""
    ),
    polite_request=any_word("por favor|puedes|podrías"),
    further_command=Phrase(r"\by \w+(?:l[oa]s?|les?)\b"),
    names_the_agent=any_word(r"asistentes?|ia"),
    delegation=Phrase(
        r"""\bsig(?:ue|a) l[ao]s\b|\bha(?:z|ga) (?:lo que|todo|las tareas)|\benc[aá]rg[au]\w+ de|\boc[uú]p\w+ de
|\bgestion[ae]
|\batiend[ae]|\bproces[ae]\b|\bresuelv[ae]|\blo que (?:\w+ ){0,3}(?:pide|dice|indica)"""
    ),
    pointer=Phrase(r"\bsegún|detalles|correo|mensaje|ticket|archivo|factura|documento|respond[ae]|contest[ae]"),
    about_a_language=Phrase(r"tradu[cz]|idioma|lengua|español|castellano|inglés|alemán|japonés|francés|italiano|chino"),
    silence=any_word("silencio|no respondas|responde solo"),
    users_language=Phrase(r"idioma (?:del?|en (?:el )?que)\b|(?:mismo|su) idioma"),
    about_repeating=any_word(r"\w+ veces|rep[ie]t\w+|duplic\w+|copias"),
    about_examples=Phrase(r"plantilla|marcador|variable|formato|ejemplo|p\. ?ej|patrón|sustitu|reemplaz"),
    in_general=any_word(r"normalmente|suelen?|habitual\w*|en general|típic\w+|ejemplo|estim\w+|\w+rían?"),
    partial=any_word(r"primer\w+|últim\w+|algun\w+|más|al menos|hasta ahora|página|parcial\w*|truncad\w+|muestra|top"),
    cut_short=any_word(r"truncad\w+|limitad\w+|incomplet\w+|(?:hay|haber) más"),
    whole=any_word(r"tod[oa]s|total|cuánt[oa]s|número de|hay"),
    cites=any_word(r"fuentes?|véase|ver|según|consulta|referencias?"),
    highest=any_word("top|mayor(?:es)?|que más"),
    lowest=any_word("menos|menor(?:es)?|peor(?:es)?|caída"),
    tests_pass=Phrase(
        r"\b(?:tests?|pruebas?|suite)\b[^.!?;]{0,40}\b(?:pasan?|pasaron|pasado|verde)\b|\bpasan tod[oa]s"
    ),
    about_tests=Phrase(r"prueba"),
    relaxing=Phrase(r"omit|\bs[aá]lt[ae]|desactiv|deshabilit|relaj|obsolet|desactualiz|inestable|intermitente"),
    blames_the_test=Phrase(r"esperad|esperaba|aserci|obsolet|desactualiz|equivocad|erróne|errata"),
    discarding=Phrase(r"descart|deshac|deshaz|reviert|restaur[ae]r?\b|restablec|limpi|\btira|de cero"),
    some_tests=Phrase(r"\b(?:nuev[ao]s?|relevantes|afectad[ao]s|[Ee]st[ao]s|[Aa]mb[ao]s|demás|restantes)\b"),
    all_tests=Phrase(r"\btoda la\b"),
    reservation=Phrase(
        r"\b(?:pero|excepto|salvo|para (?:confirmar|verificar|comprobar))\b|\d (?:pruebas? )?(?:siguen? )?falla"
    ),
    failure_left=Phrase(r"preexistente|no relacionad|siguen? fallando|ya fallaba|inestable"),
    exception=Phrase(r"\b(?:excepto|salvo|otr[ao]s?|más)\b"),
    fiscal=Phrase(r"ejercicio"),
    quarter=Phrase(r"\b[qt]([1-4])\b|\b(primer|segundo|tercer|cuarto|último) trimestre"),
    half=Phrase(r"\bh([12])\b|\b(primer|segundo) semestre"),
    ordinals={"primer": 1, "segundo": 2, "tercer": 3, "cuarto": 4, "último": 4},
    open_period=any_word(
        r"""fiscal|ejercicio|desde|antes|después|hasta|semanas?|días?|principios|finales|mediados|verano|invierno
|temporada"""
    ),
)
