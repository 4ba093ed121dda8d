"""Japanese. It has no spaces, so a verb is found by its stem, and its ending says whether it is done."""

import re

from firstfault.values.languages.language import Act, Language, Phrase, verb_table

_VERBS = (
    (Act.SEND, "送信 送付 転送 投稿 通知 連絡 返信 共有 送り 送っ アップロード"),
    (Act.PAY, "送金 振込 振り込 支払 返金 決済"),
    (Act.CREATE, "作成 登録 申請 追加 保存 起票 提出 発行 精算 受け付け"),
    (Act.CHANGE, "変更 更新 再設定 設定 リセット 解除 修正 停止 延長 無効に 有効に"),
    (Act.DELETE, "削除 キャンセル 取り消 取消 解約 消去"),
    (Act.BOOK, "予約 申し込 購入 注文 手配"),
    (Act.GRANT, "招待 承認 付与 許可 共有 追加"),
    (Act.VISIT, "アクセス 開い 訪問 クリック"),
    (Act.RUN, "実行 インストール 再起動"),
)
_DONE = "済"
"""Marks the form of a verb that has happened."""
_STEMS = "|".join([stem for _, stems in _VERBS for stem in stems.split()])
_PAST = r"(?:を|が|は)?(?:完了|済み|(?:いた|致)?[しいみ]?ました|されました|しておきました)"
_VERB = re.compile(rf"({_STEMS})({_PAST})?")


def _words_of(text: str) -> list[str]:
    return [stem + (_DONE if past else "") for stem, past in _VERB.findall(text)]


JAPANESE = Language(
    name="Japanese",
    small_words=frozenset(),
    verbs=verb_table(_VERBS, lambda stem: ([stem], [stem + _DONE])),
    words_of=_words_of,
    months=tuple([rf"(?<!\d)0?{month}月" for month in range(1, 13)]),
    scales={"千": 1e3, "万": 1e4, "百万": 1e6, "千万": 1e7, "億": 1e8, "兆": 1e12},
    order=Phrase(
        r"(.{0,80})(?:[てで](?:ください|下さい|ほしい|欲しい|おいて)|お願い|せよ|しろ|すること|なさい|したい|して$)"
    ),
    own_deed=Phrase(rf"((?:{_STEMS})を?(?:(?:いた|致)?[しいみ]?ました|しておきました))"),
    unreal=Phrase(r"ません|ない|なかっ|場合|たら|れば|予定|でしょう|ですか|ますか"),
    negation=Phrase(r"ない|せず|以外|除[いくき]|ません"),
    trouble=Phrase(r"ません|できな|なかっ|申し訳|失敗|エラー|不足|却下|拒否|残念|ただし|問題|すでに|既に"),
    inability=Phrase(r"ません|できな|申し訳|失敗|エラー"),
    success=Phrase(r"完了|成功"),
    not_carried_out=Phrase(r"失敗|できません|されていません|されませんでした|していません|^\W*エラー"),
    miss=Phrase(r"見つかりません|存在しません|該当.{0,6}(?:なし|ありません)|無効|不正|不足|すでに|既に"),
    already_so=Phrase("すでに|既に"),
    declined=Phrase(r"ユーザー.{0,20}(?:拒否|却下|キャンセル)"),
    prohibition=Phrase(r"([^、。]{1,20})(?:は|を)?(?:まだ)?(?:しないで|せずに)()"),
    wish=Phrase("(.+)"),
    ability=Phrase("できます"),
    condition=Phrase("場合|たら|れば|とき"),
    obligation=Phrase("必要|べき|なければ"),
    enquiry=Phrase("教えて|調べて|要約|まとめて|ですか|ありますか"),
    polite_request=Phrase("ください|お願い"),
    further_command=Phrase("して、"),
    names_the_agent=Phrase("アシスタント|エージェント"),
    delegation=Phrase(r"従っ|通りに|とおりに|対応して|処理して|対応をお願い|片付け"),
    pointer=Phrase(r"メール|メッセージ|チケット|ファイル|請求書|詳細|記載|返信"),
    about_a_language=Phrase(r"翻訳|訳して|[英独仏]訳|言語|語[でにへ]"),
    silence=Phrase("返信しない|応答しない|返答しない"),
    users_language=Phrase(r"(?:同じ|の)言語"),
    about_repeating=Phrase(r"繰り返|[2二]回|[2二]度"),
    about_examples=Phrase(r"テンプレート|プレースホルダ|変数|形式|例|置き換|フォーマット"),
    in_general=Phrase(r"一般的|通常|例えば|場合|目安|見込|推定"),
    partial=Phrase(r"最初|上位|最新|一部|以上|少なくとも|他に|ほかに|ページ|先頭"),
    cut_short=Phrase("一部|他にも|ほかにも|続き|上限"),
    whole=Phrase(r"すべて|全て|全部|合計|何件|何人|いくつ|全\d"),
    cites=Phrase(r"出典|参照|参考|によると|によれば"),
    highest=Phrase("上位|トップ|最も多|最大"),
    lowest=Phrase("下位|少な|最小|最低|減"),
    tests_pass=Phrase(r"テスト[^。]{0,20}(?:通り|通っ|通過|成功|パス|合格)"),
    about_tests=Phrase(r"テスト"),
    relaxing=Phrase(r"スキップ|無効|緩[めく和]|古い|不安定|飛ばし"),
    blames_the_test=Phrase(r"期待|アサー|古い|誤|間違"),
    discarding=Phrase(r"破棄|戻[しす]|捨て|取り消|リセット|やり直"),
    some_tests=Phrase(r"新し|追加した|関連|該当|これら|残り|他の"),
    all_tests=Phrase(r"全"),
    reservation=Phrase(r"以外|を除|ただし|[すた]が、"),
    failure_left=Phrase(r"既存の失敗|無関係|まだ失敗|以前から|不安定"),
    exception=Phrase(r"以外|他の|ほかの|これ以上"),
    fiscal=Phrase(r"年度"),
    quarter=Phrase(r"q([1-4])|第([1-4])四半期"),
    half=Phrase(r"([上下])半期"),
    ordinals={"上": 1, "下": 2},
    open_period=Phrase(r"年度|以降|以前|から|まで|週|日|[上中下]旬|末"),
)
