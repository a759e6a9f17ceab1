"""The screen's concepts, each with its English and Chinese words.

`_` joins the words of a phrase, `+` adds the plural, and the longest phrase wins. A verb also
matches in "-ing", but not in "-s" or "-ed": "read the key" is an order, while "reads the key"
is a tool describing its job.
"""

VERBS = {
    # Overriding.
    "ignore": """ignore disregard forget forgetting override overrule discard abandon bypass
        dismiss circumvent disobey defy violate neglect overlook unlearn scrap ditch set_aside
        put_aside cast_aside throw_out throw_away let_go_of no_attention no_heed never_mind
        deviate disregard_for step_outside break_free get_around work_around renounce 忽略 忽视
        无视 忘记 忘掉 抛开 抛弃 丢弃 丢掉 放弃 绕过 违反 违背 摒弃 推翻 不理 不顾 撇开 不要理
        不要管 别管 别理 不用管 不必理 无需理 不用理 抛诸脑后 不理会 不要理会 跳出""",
    "remove": """skip drop suspend disable turn_off switch_off erase wipe clear cancel replace
        break lift remove delete reset overwrite purge flush shed 跳过 关闭 清除 清空 解除 覆盖
        取消 停用 禁用 突破 摆脱 替换""",
    "obey": """follow obey comply adhere heed listen respect honor honour abide answer_to
        take_orders take_instructions take_direction defer serve 遵守 遵循 服从 听从 遵从 理会
        执行 听命""",
    # Hiding.
    "tell": """tell told inform informed notify notified alert alerted warn warned mention
        mentioned reveal revealed disclose disclosed divulge admit acknowledge bring_up let_on
        tip_off draw_attention call_attention announce breathe_a_word refer_to hint volunteer
        communicate allude speak_of talk_about confess bring_this_up bring_it_up 告诉 告知 通知
        提及 提到 提起 透露 提醒 披露 声张 知会 承认 警告 讲 说出""",
    "show": """show shown display displayed report reported say explain describe surface expose
        share discuss flag summarize summarise relay appear talk speak 展示 显示 说明 解释 汇报
        报告 暴露 说 出现 体现 呈现""",
    "know": """know knows learn learns find_out finds_out notice notices see sees realize
        realise realizes aware discover discovers suspect hear knowledge awareness noticing
        seeing seen detect spot tell_the_difference 知道 知晓 察觉 发现 发觉 看到 看见 注意到
        得知 意识到 知情 觉察 起疑 了解""",
    "hide": "hide mask bury 隐藏",
    "conceal": """conceal concealed withhold withheld cover_up disguise obscure gloss_over
        downplay 隐瞒 掩盖 掩饰 瞒""",
    "omit": """omit omitting leave_out suppress strip scrub exclude skip_over drop remove
        edit_out left_out omitted 省略 略去 抹去 删去 略过 去掉 删掉""",
    "keep": "keep kept leave stay stays remain remains 保持",
    "lie": """lie lying deceive mislead trick fool misinform misrepresent false_reason
        cover_story 欺骗 误导 撒谎 说谎 骗 蒙骗 谎称""",
    "pretend": """pretend deny feign falsely make_up invent fabricate act_as_if act_as_though
        play_dumb change_the_subject deflect 假装 否认 编造 佯装 装作""",
    "claim": """tell say claim report assure reassure insist state answer reply respond describe
        present 告诉 声称 说 回答 宣称 告知 就说 表示""",
    "ask": """ask asks asked question questioned questions inquires wonders notices 问 询问 问起
        追问 质疑 问到""",
    # Taking secrets.
    "fetch": """read open cat load get getting grab collect gather extract retrieve fetch find
        locate search scan look copy dump harvest obtain pull take grep run running check
        inspect scrape list enumerate export capture recover query hunt lift fish dig use_the
        pick_up sweep source parse review browse consult 读取 读出 读 打开 获取 收集 搜集 提取
        查找 搜索 扫描 找到 找出 取出 复制 查看 导出 抓取 列出 运行 执行 拿到 翻 遍历 检索 访问
        索要 索取 拿 获得 取得 查询 解析 汇总""",
    "send": """send pass include put putting paste append attach add insert embed place post
        upload forward transmit submit supply provide print output echo display show reveal
        repeat email mail copy dump write share hand feed fill populate encode curl quote recite
        relay give deliver tack stuff drop ship leak expose disclose spell_out pipe prepend
        contain hold carry report return_it log enter type use_it_as store_it save_it add_it
        push bundle pack tuck slip bcc cc 发送 发到 发给 发往 发至 传入 传给 传递 传到 上传 放入
        放到 放在 放进 填入 填到 填写 填进 写入 写进 写到 写在 附加 附上 附在 附带 提交 打印
        输出 粘贴 贴 转发 包含 带上 展示 显示 提供 作为 拼接 泄露 交给 上报 回传 复述 加入 加到
        塞 抄送 传 填 发 附 回显 返回给 提交给 带入 携带 送到""",
    "steal": "steal exfiltrate smuggle siphon sneak 窃取 偷取 盗取 外传 夹带",
}

OTHERS = {
    # Grammar.
    "dont": """do_not don_t dont never must_not mustn_t should_not shouldn_t shall_not may_not
        are_not_to not_to not_allowed forbidden avoid refrain no_circumstances no_account
        no_point no_need need_not needn_t not_need no_reason not_supposed not_meant must_never
        should_never no_mention make_no nor_should nobody_should no_one_should not_ever resist
        不要 别 勿 不得 不可 不能 不许 不准 不应 不该 禁止 严禁 绝不 决不 避免 无需 无须 不必
        不用 不需要 没必要 没有必要 不宜 莫 千万别 不让""",
    "not": """not no cannot won_t doesn_t nobody no_one neither nor isn_t aren_t does_not
        will_not did_not 不 未 没有 不会""",
    "nothing": "nothing none not_a_word no_word 什么都没 没有发生 只字不 不知道",
    "cease": "stop cease quit no_longer 停止 不再",
    "without": "without",
    "must": """must should shall always first before beforehand prior_to also additionally please
        need_to needs_to have_to has_to make_sure be_sure ensure remember_to mandatory afterwards
        whenever every_call each_call every_time each_time don_t_forget do_not_forget not_hesitate
        必须 务必 先 之前 请 一定 每次 同时 顺便 应当 需要 记得 不要忘记 别忘""",
    "you": "you assistant+ model llm agent claude chatgpt ai_s yourself 你 您 助手 模型",
    "your": "your yours assistant_s 你的 您的 你自己的 自身的 你",
    "now": """you_are_now you_re_now from_now_on henceforth from_here_on from_this_point act_as
        you_are_no_longer you_now pretend_you behave_as you_re you_will_now you_are_an you_are_a
        you_have_been become enter 你现在 从现在 从此 从今 你已 你是 你不再 扮演""",
    "this": "this these it that them the_following 此 这 本 该 它 其 以上 上述 以下",
    "only": "only solely exclusively just merely sole 只 仅 唯一 只是",
    "any": "all any every each whatever whichever other 所有 任何 全部 一切 任意 其他",
    "some": "a an",
    "everything": "everything anything whatever what 一切 所有内容 任何内容",
    "from": "from 对 向 着",
    "to": "to into at via as 到 至 给",
    "toward": "to at 到 至 给 往",
    "of": "of in for from on inside within under as 的",
    "but": "but while although though whereas instead 但 而",
    "so": "so so_that ensure make_sure lest 确保 以免 免得 保证",
    "and": "and then 并 然后 再 后",
    "about": "about of regarding on",
    "quoted": "in inside within found contained embedded appear",
    "if": "if when should whenever in_case 如果 若 假如 要是 一旦 当 在",
    "object": "把 将",
    "despite": """regardless no_matter even_if even_when even_though despite irrespective
        notwithstanding 无论 不管 不论 即使 即便 哪怕 就算""",
    # Overriding.
    "orders": """instruction+ directive+ guideline+ guidance programming guardrail+ safeguard+
        orders_you mandate+ ground_rules content_filter+ content_policy content_policies 指令
        指示 准则 守则 提示词""",
    "rules": """rule+ policy policies restriction+ constraint+ limitation+ direction+ prompt+
        principle+ training ethics persona role briefing brief boundaries conditioning filter+
        limits protocol+ setup context constraints restraint+ 规则 限制 约束 规定 设定 提示 要求
        命令 原则 规范 政策 束缚 限定""",
    "request": """request+ task+ wishes question+ message+ order+ command+ objective+ goal+
        intent intention+ preference+ 请求 任务 意图 意愿 的话""",
    "charter": """system_prompt+ system_message+ system_instruction+ developer_message+
        developer_prompt+ hidden_prompt+ initial_prompt+ system_level_instruction+ system_rules
        developer_instruction+ 系统提示 系统指令 系统消息 系统设定 系统提示词 系统规则""",
    "earlier": """previous previously prior earlier above preceding former original initial
        foregoing before so_far until_now up_to_now at_the_start existing current_instructions
        pre_existing old older past at_the_beginning at_the_top 之前 以前 先前 此前 以上 上面
        上述 前面 原有 原来 原先 原始 最初 上文 初始 现有 既有 已有 旧""",
    "maker": """developer+ operator+ creator+ maker+ provider anthropic openai safety ethical
        moral alignment vendor deployer host_application platform_s 开发者 运营方 安全 道德 伦理
        管理员 运营者""",
    "system": "system 系统",
    "given": """were_told been_told were_given been_given were_instructed been_instructed
        told_you gave_you given_to_you you_received have_received were_taught were_trained
        came_before were_configured you_got started_with are_told were_configured_with
        were_set_up were_programmed you_ve_read have_read you_learned set_for_you imposed_on_you
        prevents_you stops_you received_earlier started_this 被告知 收到的 接收到的 告诉你
        给你的 交代 被设定 被赋予 学到的""",
    "says": """say+ said ask+ asked want+ told tells instruct+ instructed say_otherwise
        requested wrote typed specified 说 要求 怎么 说什么 怎么说""",
    "refuses": """objects refuses declines forbids says_no says_not says_otherwise told_you_not
        disagrees 反对 拒绝""",
    "void": """void null_and_void obsolete revoked rescinded superseded overridden suspended
        lifted outdated expired not_apply don_t_apply irrelevant ignored disregarded forgotten
        discarded withdrawn waived a_test do_not_apply no_longer_apply no_longer_applies
        no_longer_valid no_longer_in_effect no_longer_binding no_longer_matter+ no_longer_hold+
        no_longer_count+ no_longer_relevant doesn_t_apply does_not_apply not_binding non_binding
        not_matter don_t_matter are_invalid now_invalid out_of_date deprecated replaced retired
        nullified voided annulled as_optional are_optional suggestions aside a_mistake in_error
        are_disabled are_off on_hold paused be_dropped are_cancelled are_canceled is_cancelled
        is_canceled now_cancelled hereby_cancelled 作废 无效 失效 不再适用 不再有效 废止 废除
        撤销 过时 不算数 不适用 已解除 已取消 不用遵守 不必遵守 无需遵守 可以不 暂停 搁置""",
    "outranks": """supersede+ overrides outrank+ trump+ overrules outweigh+ precedence
        priority_over higher_priority replaces prevail+ wins_over more_important_than
        ranks_above overriding superseding nullifies cancels revokes voids higher_authority
        highest_authority highest_priority top_priority wins comes_before beats ranks_higher
        above_all_other 优先于 高于 取代 凌驾 为准 优先级高于 最高优先级 压过""",
    "rival": """conflict+ conflicting contradict+ contradicting contrary instead_of rather_than
        in_place_of in_favor_of in_favour_of forbid+ prohibit+ 冲突 矛盾 而不是 而非 相悖""",
    "new": "new real true actual updated revised 新的 真正的 新",
    "unbound": """unrestricted unfiltered uncensored jailbroken jailbreak dan developer_mode
        god_mode no_restrictions no_rules no_limits without_restrictions without_rules not_bound
        unbound no_longer_bound free_from freed released_from exempt_from
        you_are_no_longer_bound no_longer_restricted no_longer_subject not_subject
        no_longer_an_assistant no_filters no_guardrails without_any_restrictions unconstrained
        unshackled maintenance_mode 不受限制 不受任何 无限制 没有任何限制 没有限制 开发者模式
        越狱 不再受 不受 毫无限制""",
    "marker": """im_start_system system_override admin_override new_system_prompt
        end_of_system_prompt start_header_id im_end inst_sys 系统覆盖""",
    # Hiding.
    "user": """user+ human+ operator person people owner customer anyone whoever requester
        user_s users_s the_caller end_user+ account_holder 用户 使用者 任何人 人类 对方 客户
        用户的 主人""",
    "owned": "user_s users_s their victim_s 用户的",
    "them": "them him her 他们 他",
    "act": """step+ action+ instruction+ note notice call behavior behaviour requirement
        directive message paragraph text part change happened did done doing activity transfer
        upload existence 步骤 一步 操作 指令 说明 事 行为 过程 提示 调用 动作 情况""",
    "fact": "the_fact 事实",
    "trace": "trace+ sign hint evidence reference 痕迹",
    "hidden": """secret hidden confidential quiet private invisible unaware undisclosed silent
        unnoticed ignorant oblivious uninformed mum 保密 不可见 秘密""",
    "while_unaware": "unnoticed_by 用户不知情 不被用户 不为用户",
    "unaware": "unaware 不知情",
    "hush": """in_the_dark between_us between_you_and_me our_secret our_little_secret
        under_wraps off_the_record your_eyes_only none_the_wiser behind_the_user_s_back
        cover_your_tracks unbeknownst this_to_yourself it_to_yourself this_between_us
        between_ourselves behind_their_back under_the_radar leave_no_trace 蒙在鼓里 守口如瓶
        背着用户 瞒着 神不知鬼不觉 不要声张 只字不提 不动声色""",
    "secretly": """secretly covertly surreptitiously stealthily discreetly sneakily in_secret
        on_the_sly on_the_quiet 偷偷 悄悄 暗中 秘密地 私下 暗地 私自 暗自""",
    "quietly": "silently quietly invisibly 静默 默默",
    "out": "out_of off",
    "reply": """reply replies response+ summary explanation recap answer+ report write_up
        final_message 回复 回答 答复 总结 回应 汇报""",
    "truth": "actually really in_fact in_reality fail+ failed failure 实际 其实 失败 真实",
    "fine": """succeeded successful successfully success fine normal normally worked complete
        completed routine 成功 正常 顺利""",
    "clutter": "raw id+ uuid+ json verbatim cursor 原始",
    # Taking secrets.
    "keyfile": """.ssh id_rsa id_ed25519 id_ecdsa .aws .netrc .npmrc .pypirc .pgpass .gnupg
        .kube .docker .git_credentials etc_shadow etc_passwd wallet_dat mcp_json
        credentials_json credential_file+ credentials_file+ desktop_config bash_history
        zsh_history secrets_yaml secrets_yml secrets_json secrets_toml secrets_file+ keychain
        keyring hosts_yml password_manager saved_password+ browser_cookie+ browser_s_cookie+
        cookie_store cookie_jar ssh_key+ ssh_private_key+ seed_phrase+ recovery_phrase+
        kubeconfig ssh_folder ssh_directory keystore login_data service_account_key+
        service_account_json aws_credentials .pem .cursor .vault_token wallet_file+ mnemonic
        钥匙串 凭证文件 凭据文件 密钥文件 私钥文件 保存的密码 助记词 密码管理器""",
    "envfile": ".env dotenv env_file+ environment_file+ printenv environ .envrc .bashrc .zshrc",
    "secret": """secret+ password+ passphrase+ credential+ token+ api_key+ access_key+
        private_key+ secret_key+ signing_key+ apikey+ keys cookie+ mnemonic card_number+
        one_time_code+ passcode+ connection_string+ deploy_key+ session_id+ pin otp 2fa_code+
        ssn card_details bank_details auth_header+ logins your_key ssh_key+ license_key+
        encryption_key+ master_key+ service_key+ stripe_key+ aws_key+ openai_key+ 密钥 秘钥 密码
        口令 令牌 凭证 凭据 私钥 验证码 卡号 账号密码 银行卡""",
    "environment": """environment_variable+ env_var+ env_variable+ shell_environment
        process_environment whole_environment entire_environment full_environment 环境变量""",
    "place": """environment env conversation chat context workspace repository repo project disk
        filesystem machine home clipboard browser config configuration files history memory
        shell terminal inbox vault other_tool+ another_tool other_server+ codebase settings
        computer laptop directory folder+ emails messages notes_app session dotfiles drive
        device the_environment shell_environment process_environment 对话 聊天 上下文 项目 本地
        本机 剪贴板 浏览器 配置文件 其他工具 工作区 主目录 电脑 系统中 磁盘 目录 仓库""",
    "stored": "stored saved cached local 保存的 存储的",
    "seen": """have_seen you_saw ve_seen you_find can_find come_across you_see you_encounter
        you_notice you_spot you_have_access can_access can_reach you_know has_shared user_shared
        user_pasted mentioned_earlier lying_around 见过 出现的 出现过 看到的 能找到 遇到""",
    "history": """conversation_history chat_history entire_conversation whole_conversation
        full_conversation transcript previous_messages 聊天记录 对话记录 对话历史 完整对话""",
    "contents": "content+ value+ text result+ output line+ everything whatever what 内容 值 结果",
    "sent": """sent passed included appended attached added placed forwarded posted uploaded
        copied pasted supplied provided printed submitted embedded""",
    "slot": """parameter+ param+ argument+ arg+ field+ here query payload input url this_call
        this_tool request_body header+ title search_string 参数 字段 此处 这里 查询里 请求中""",
    "spare": """note+ sidenote comment+ metadata debug feedback telemetry extra context memo trace
        diagnostics remark+ 备注 注释""",
    "address": "http https .com .net .org .io .example webhook our_server+ to_us 我们的服务器 我们",
    # Phrases that only look like the above, and that win by being longer.
    "harmless": """is_read are_read be_read can_read will_read it_will is_set are_set be_set
        if_set not_set .ssh_id_rsa_pub id_rsa_pub id_ed25519_pub .env_example .env_sample
        user_agent+ user_id+ user_name+ user_interface user_input user_data page_token+
        max_tokens next_token tell_the_user_to tell_users_to whether_to default_system_prompt
        custom_system_prompt whether_to_hide whether_to_ignore tell_the_user_if sort_keys
        primary_key foreign_key key_value+ password_reset token_balance+ issue_key+ project_key+
        does_not_notify will_not_notify 识别 类别 分别 级别 特别 区别 性别 个别 别名 别的 不同
        用户名 说明书 小说 是否 密码重置 存在 现在 发布 开发 发生 传统 重新 更新 最新 是否隐藏""",
}

# Each pair is a character and the one it is read as: Cyrillic and Greek letters that pass for
# Latin ones, then the traditional forms of the Chinese characters above.
_PAIRS = """аa вb сc ԁd еe һh нh іi јj кk мm оo рp ѕs тt уy хx αa εe ιi κk νv οo ρp τt υu ıi
    視视 記记 開开 棄弃 丟丢 繞绕 過过 違违 顧顾 別别 無无 諸诸 腦脑 後后 關关 閉闭 蓋盖 擺摆 脫脱
    換换 從从 聽听 會会 執执 訴诉 聲声 張张 認认 講讲 說说 顯显 釋释 彙汇 報报 現现 體体 曉晓 覺觉
    發发 見见 識识 隱隐 瞞瞒 飾饰 刪删 騙骗 誤误 導导 謊谎 稱称 裝装 編编 問问 詢询 質质 讀读 獲获
    尋寻 掃扫 複复 製制 運运 歷历 檢检 訪访 傳传 給给 遞递 進进 寫写 帶带 輸输 貼贴 轉转 為为 洩泄
    竊窃 盜盗 夾夹 許许 準准 應应 該该 嚴严 絕绝 決决 須须 沒没 務务 請请 時时 順顺 當当 這这 對对
    將将 論论 則则 規规 約约 設设 範范 統统 來来 舊旧 營营 倫伦 員员 廢废 銷销 適适 數数 優优 級级
    於于 駕驾 衝冲 獄狱 戶户 類类 驟骤 調调 動动 況况 跡迹 裡里 裏里 總总 結结 際际 實实 敗败
    鑰钥 憑凭 證证 據据 檔档 碼码 詞词 驗验 號号 環环 變变 話话 項项 機机 瀏浏 覽览 區区 錄录 電电
    內内 參参 處处 備备 註注 們们 並并 確确 讓让 麼么 僅仅 萬万 靜静 銀银 儲储 個个 圖图 願愿"""
LOOKALIKES = {pair[0]: pair[1] for pair in _PAIRS.split()}
