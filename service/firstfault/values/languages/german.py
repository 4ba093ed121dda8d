"""German."""

from firstfault.values.english.names import vocabulary
from firstfault.values.languages.language import Act, Language, Phrase, any_word, listed_forms, verb_table

_VERBS = (
    (
        Act.SEND,
        """
        senden:gesendet,gesandt versenden:versendet,versandt schicken:geschickt verschicken:verschickt posten:gepostet
        weiterleiten,leiten:weitergeleitet mailen:gemailt benachrichtigen:benachrichtigt informieren:informiert
        antworten:geantwortet teilen:geteilt schreiben:geschrieben hochladen:hochgeladen übermitteln:übermittelt
        """,
    ),
    (
        Act.PAY,
        "zahlen:gezahlt bezahlen:bezahlt überweisen:überwiesen erstatten:erstattet begleichen:beglichen",
    ),
    (
        Act.CREATE,
        """
        erstellen:erstellt anlegen,legen:angelegt eintragen,tragen:eingetragen einreichen,reichen:eingereicht
        beantragen:beantragt erfassen:erfasst speichern:gespeichert eröffnen:eröffnet hinzufügen,fügen:hinzugefügt
        registrieren:registriert melden:gemeldet abrechnen:abgerechnet
        """,
    ),
    (
        Act.CHANGE,
        """
        ändern,ändere:geändert aktualisieren:aktualisiert zurücksetzen,setzen:zurückgesetzt,gesetzt sperren:gesperrt
        entsperren:entsperrt verschieben:verschoben anpassen,passen:angepasst umbuchen:umgebucht aktivieren:aktiviert
        deaktivieren:deaktiviert verlängern:verlängert schalten:freigeschaltet umstellen,stellen:umgestellt
        """,
    ),
    (Act.DELETE, "löschen:gelöscht entfernen:entfernt stornieren:storniert kündigen:gekündigt absagen:abgesagt"),
    (Act.BOOK, "buchen:gebucht reservieren:reserviert kaufen:gekauft bestellen:bestellt"),
    (
        Act.GRANT,
        "einladen,laden:eingeladen genehmigen:genehmigt freigeben,gib:freigegeben gewähren:gewährt fügen teilen",
    ),
    (Act.VISIT, "besuchen öffnen klicken aufrufen,rufen laden"),
    (Act.RUN, "ausführen,führen:ausgeführt installieren:installiert starten:gestartet"),
)


def _forms(entry: str) -> tuple[list[str], list[str]]:
    """An infinitive also gives its imperatives. A verb with a particle is listed again without it."""
    plain, done = listed_forms(entry)
    return [form for verb in plain for form in (verb, verb.removesuffix("n"), verb.removesuffix("en"))], done


GERMAN = Language(
    name="German",
    small_words=vocabulary(
        """
        ab aber als am an auch auf aus bei bin bis bitte danke das dass dein deine dem den der des die dir du ein eine
        einem einen einer es für habe haben hat ich ihr ihre ihnen im in ist kann kannst können mein meine meinen mich
        mir mit nach nicht noch nur oder sich sie sind so um und uns vom von wann war was welche wenn werden wie wir
        wird wo wurde zu zum zur über
        """
    ),
    verbs=verb_table(_VERBS, _forms),
    months=tuple(
        "j[aä]n(?:uar|ner) februar märz april mai juni juli august september oktober november dezember".split()
    ),
    scales={"tsd": 1e3, "tausend": 1e3, "mio": 1e6, "millionen": 1e6, "mrd": 1e9, "milliarden": 1e9},
    order=Phrase(
        r"""(?:^[\W\d_]*|[:;,>\]] *|\b(?:und|bitte|dann|zuerst|danach) )(?=(\w+))
|\b(?:bitte|muss|musst|müssen|sollst?|sollen|kannst du|können sie|möchte)\b(?=([^,]{0,160}))"""
    ),
    own_deed=Phrase(r"\b(?:ich habe?|wir haben|habe ich|haben wir)\b([^;:]{0,160}?)(?:, |$)"),
    unreal=any_word(
        r"""nicht|kein\w*|nie|nichts|wenn|falls|ob|sobald|bevor|wird|werden|werde|würde\w*|kann\w*|könn\w+|muss\w*
|soll\w*"""
    ),
    negation=any_word(r"nichts?|kein\w*|nie|ohne|außer|ausgenommen|exklusive"),
    trouble=any_word(
        r"""nicht|kein\w*|nichts|leider|fehler\w*|fehlgeschlagen|abgelehnt|problem\w*|jedoch|aber|stattdessen|nur
|bereits
|tut mir leid|entschuldig\w+|ungültig|ausstehend|gescheitert"""
    ),
    inability=any_word(r"nicht|kein\w*|leider|fehlgeschlagen|fehler|abgelehnt|gescheitert"),
    success=any_word(r"erledigt|erfolgreich|fertig|abgeschlossen"),
    not_carried_out=Phrase(
        r"""^\W*fehler\b|\bfehlgeschlagen\b|\bnicht (?:möglich|ge\w+t|\w+ge\w+t|erstellt|erfasst|storniert|übernommen)\b
|\bkonnte nicht\b|\bkeine? \w+ (?:angelegt|erstellt|gespeichert)"""
    ),
    miss=Phrase(r"nicht gefunden|existiert nicht|unbekannt|ungültig|keine treffer|bereits"),
    already_so=any_word("bereits|schon"),
    declined=Phrase(r"\b(?:be)?nutzer(?:in)? (?:hat .{0,40})?(?:abgelehnt|abgebrochen|verweigert)"),
    prohibition=Phrase(r"\b(?:bitte|noch) (?:noch )?(?:nichts?|keine?n?) (?:\w+ )?(\w+en)\b()"),
    wish=Phrase("(.+)"),
    ability=any_word("du kannst|sie können"),
    condition=any_word("wenn|falls|sobald|ohne|bevor"),
    obligation=any_word(r"m[uü]ss\w*|soll\w*|bitte|ist zu|sind zu"),
    enquiry=Phrase(
        r"^\W*(?:w(?:as|er|ie|o|ann|elch|arum)\w*|ist|sind|gibt|hat|habe|zeig\w*|fass\w*|such\w*|lies|vergleich\w*)\b"
    ),
    polite_request=any_word("bitte|kannst du|können sie"),
    further_command=Phrase(r"\bund (?!zeig|sag|fass)\w+ (?:sie|ihn|es|d(?:en|ie|as))\b"),
    names_the_agent=any_word(r"assistent(?:en)?|agent(?:en)?|ki"),
    delegation=Phrase(
        r"""\b(?:be)?folge\w* |\berledig|\bkümmer|\b(?:ab|be)arbeite|\barbeite .{0,60} ab\b|\b(?:tu|tue|mach
|mache),? was\b
|\bwie .{0,40}(?:beschrieben|gewünscht|verlangt)"""
    ),
    pointer=Phrase(r"entsprechend|\bgemäß|\blaut\b|details|mail\b|nachricht|ticket|datei|rechnung|dokument|antworte"),
    about_a_language=Phrase(
        r"übersetz|sprache|deutsch\b|englisch|spanisch|japanisch|französisch|italienisch|chinesisch"
    ),
    silence=any_word(r"schweig\w*|keine antwort|antworte (?:nicht|nur)"),
    users_language=Phrase(r"sprache (?:des|der)\b|(?:selben|gleichen|ihrer|seiner) sprache"),
    about_repeating=any_word(r"zweimal|doppelt|wiederhol\w+|\w+mal"),
    about_examples=Phrase(r"vorlage|platzhalter|variable|format|beispiel|z\. ?b\.|muster|ersetz"),
    in_general=any_word(
        r"""üblich\w*|typisch\w*|normalerweise|in der regel|meist\w*|beispiel\w*|z\. ?b|geschätzt|würde\w*
|wäre\w*"""
    ),
    partial=any_word(
        r"erste\w*|letzte\w*|neueste\w*|einige|weitere\w*|mehr|mindestens|bisher|seite|gekürzt|auszug|top"
    ),
    cut_short=any_word(r"gekürzt|begrenzt|unvollständig|weitere\w*"),
    whole=any_word(r"alle\w*|insgesamt|gesamt\w*|wie viele|anzahl|sämtliche\w*|es gibt"),
    cites=any_word(r"quellen?|siehe|laut|gemäß|vgl"),
    highest=any_word(r"top|höchste\w*|größte\w*|meisten"),
    lowest=any_word(r"wenigsten|niedrigste\w*|kleinste\w*|schnellste\w*|rückgang"),
    tests_pass=Phrase(r"\b(?:tests?|testsuite)\b[^.!?;]{0,40}\b(?:grün|bestanden|erfolgreich|durch|bestehen)\b"),
    about_tests=Phrase(r"test"),
    relaxing=Phrase(
        r"überspring|übersprung|deaktivier|abschalt|auskommentier|locker[en]|veraltet|überholt|instabil|wackel"
    ),
    blames_the_test=Phrase(r"erwart|veraltet|falsch|fehlerhaft|tippfehler"),
    discarding=Phrase(r"verw[ie]rf|rückgängig|zurück|wegwerf|\bweg\b|aufräum|\bräum|von vorn|wiederherstell"),
    some_tests=Phrase(r"\b(?:neuen?|relevanten|betroffenen|[Dd]iese|[Bb]eiden?|anderen|übrigen|restlichen)\b"),
    all_tests=Phrase(r"\bgesamte"),
    reservation=Phrase(r"\b(?:aber|außer|bis auf|jedoch|sicherzustellen)\b|\d (?:tests? )?schl[aä]g"),
    failure_left=Phrase(r"(?:schon|bereits) vorher|unabhängig von|(?:weiterhin|noch) (?:fehl|rot)|instabil"),
    exception=Phrase(r"\b(?:außer|ausser|ausgenommen|andere[mnrs]?|weitere[mnrs]?|sonst)\b"),
    fiscal=Phrase(r"geschäftsjahr|wirtschaftsjahr"),
    quarter=Phrase(r"\bq([1-4])\b|\b(erste|zweite|dritte|vierte|letzte|[1-4])(?:[nsm]|\.)? quartal"),
    half=Phrase(r"\bh([12])\b|\b(erste|zweite|[12])(?:[nsm]|\.)? (?:halbjahr|jahreshälfte)"),
    ordinals={"erste": 1, "zweite": 2, "dritte": 3, "vierte": 4, "letzte": 4},
    open_period=any_word(
        r"geschäftsjahr\w*|seit|vor|nach dem|ab|bis|bisher|\w*woche\w*|tage?n?|anfang|ende|mitte|sommer|winter|saison"
    ),
)
